"""Tests the graph index and target recalls through the command and the Python client."""

import nearwell
import numpy as np
from python_client import ClientTest


class ApproximateTest(ClientTest):
    def test_new_collection_meets_a_target_recall(self):
        rows = np.random.default_rng(1).standard_normal((10_300, 32)) / np.arange(2, 34)
        np.save(self.directory / "items.npy", rows[300:].astype(np.float32))
        self.run_cli("import", "c", "items.npy", "--metric", "cosine", "--index", "graph")
        collection = self.connect().collection("c")
        exact = collection.search_batch(rows[:300])
        answers = collection.search_batch(rows[:300], target_recall=0.95)
        self.assertEqual(({a.exact for a in exact}, {a.exact for a in answers}), ({True}, {False}))
        recall = np.mean(answers.distances <= exact.distances[:, -1:])
        self.assertTrue(0.93 < recall < 0.99, recall)
        self.assertEqual(collection.search(rows[0], target_recall=0.95).ids, answers[0].ids)

        output = self.run_cli("search", "c", "--id", 5, "--target-recall", 0.99)
        self.assertIn("not proven exact", output)
        self.assertRegex(self.run_cli("describe", "c", "--recall"), r"none +0\.9\d\d .* 0\.95\n")
        trials = collection.describe(recall=True).target_trials
        self.assertEqual([trial["target_recall"] for trial in trials], [0.9, 0.95, 0.99])
        for options in {"radius": 0.1}, {"tie_break": "id"}, {"target_recall": 1}:
            self.assertTrue(collection.search(id=5, **{"target_recall": 0.9} | options).exact)

    def test_invalid_target_is_refused(self):
        collection = self.connect().create("c", "l2")
        for pattern, options in [
            ("target_recall is 0;", {"target_recall": 0}),
            ("target_recall is 95;", {"target_recall": 95}),
            ("target_recall is nan", {"target_recall": float("nan")}),
            ("both set", {"target_recall": 0.9, "quota": 100}),
        ]:
            with self.assertRaisesRegex(nearwell.InvalidArgument, pattern):
                collection.search([1], **options)

    def test_filter_gives_k_hits_under_any_quota(self):
        points = np.random.default_rng(2).standard_normal((8000, 8)).astype(np.float32)
        for index in "voronoi", "graph":
            collection = self.connect().create(index, "l2", index=index)
            collection.upsert(points, attributes=[{"x": float(x)} for x in points[:, 0]])
            collection.optimize()
            queries = points[points[:, 0] < -1.5][:50]
            previous = np.inf
            for quota in 10, 40, 150, 600, 2400:
                answers = collection.search_batch(queries, filter="x > 0", quota=quota)
                self.assertEqual({len(set(answer.ids)) for answer in answers}, {10})
                self.assertTrue((points[answers.ids.astype(int), 0] > 0).all())
                self.assertLessEqual(max(answer.stats.examined for answer in answers), quota)
                self.assertTrue((answers.distances <= previous).all())
                previous = answers.distances
