"""Tests inner products, sparse vectors, float16, similarities and per-query weights."""

import json

import nearwell
import numpy as np
import scipy.sparse
from nearwell import Clause, SparseVector
from python_client import ClientTest


class ScoresTest(ClientTest):
    def setUp(self):
        super().setUp()
        self.client = self.connect()
        self.random = np.random.default_rng(1)

    def assert_nearest(self, answers, distances, k=10):
        """`distances` has a row for each query, and a column for each id."""
        np.testing.assert_allclose(answers.distances, np.sort(distances)[:, :k], 1e-12, 1e-12)
        found = np.take_along_axis(distances, answers.ids.astype(int), axis=1)
        np.testing.assert_allclose(answers.distances, found, 1e-12, 1e-12)

    def test_dot_is_exact_across_segments_of_different_norms(self):
        scales = np.repeat([1, 30, 0.01, 25], [9000, 2100, 2100, 50])[:, None]
        items = (self.random.standard_normal((len(scales), 24)) * scales).astype(np.float32)
        queries = self.random.standard_normal((40, 24)).astype(np.float32)
        for index in "voronoi", "graph":
            collection = self.client.create(index, "dot", index=index)
            for begin, end in (0, 9000), (9000, 11_100), (11_100, 13_200), (13_200, len(items)):
                collection.upsert(items[begin:end], range(begin, end))
                distances = -queries.astype(float) @ items[:end].T
                self.assert_nearest(collection.search_batch(queries), distances)
                collection.optimize(new_items_only=True)
                self.assert_nearest(collection.search_batch(queries), distances)
                approximate = collection.search_batch(queries, target_recall=0.95).distances
                self.assertGreater((approximate <= np.sort(distances)[:, 9:10] + 1e-9).mean(), 0.9)

    def test_negative_distances_in_radii_counts_and_joins(self):
        collection = self.client.create("c", "dot")
        collection.upsert([[3, 0], [1, 1], [0, 2], [-2, 0]], list("abcd"))
        answer = collection.search([1, 0])
        self.assertEqual((answer.ids, list(answer.distances)), (list("abcd"), [-3, -1, 0, 2]))
        self.assertEqual(collection.search([1, 0], radius=-1).ids, ["a", "b"])
        self.assertEqual(collection.search([1, 0], min_similarity=-2).ids, list("abcd"))
        self.assertEqual(collection.search([0, 0], k=2).ids, ["a", "b"])
        self.assertEqual(collection.count([1, 0], min_similarity=1), 2)
        self.assertEqual(sorted(collection.join(radius=-2)), [("a", "b", -3), ("b", "c", -2)])
        self.assertIn("a,-3,", self.run_cli("search", "c", "--vector", "1,0", "--format", "csv"))
        with self.assertRaisesRegex(nearwell.InvalidArgument, "dot can be negative"):
            collection.cluster()
        with self.assertRaisesRegex(nearwell.InvalidArgument, "does not support metric dot"):
            self.client.create("d", "dot", index="gnat")

    def test_sum_with_negative_distances_is_exact(self):
        dense = self.random.standard_normal((3000, 6)).astype(np.float32)
        sparse = scipy.sparse.random(3000, 40, 0.1, "csr", np.float32, random_state=1)
        sparse.data -= 0.3
        fields = {"dense": "dot", "sparse": "sparse_dot", "near": "l2"}
        collection = self.client.create("c", fields=fields)
        collection.upsert({"dense": dense, "sparse": sparse, "near": dense})
        collection.optimize()
        rows, terms = dense.astype(float), sparse.toarray().astype(float)
        near = np.linalg.norm(rows[:20, None] - rows, axis=2)
        distances = -rows[:20] @ rows.T - 3 * terms[:20] @ terms.T + 2 * near
        queries = {"dense": dense[:20], "sparse": sparse[:20], "near": dense[:20]}
        weights = {"sparse": 3, "near": 2}
        self.assert_nearest(collection.search_batch(queries, weights=weights), distances)
        in_radius = collection.search_batch(queries, weights=weights, radius=-1.5)
        np.testing.assert_array_equal(in_radius.counts, (distances <= -1.5).sum(axis=1))
        self.assertEqual(len(collection.search([Clause("dense", dense[0], 1, -5)])), 10)

    def test_sparse_vectors_in_every_form(self):
        collection = self.client.create("c", "sparse_dot")
        repeated = scipy.sparse.csr_matrix(([1, 2, 4], [7, 3, 7], [0, 3, 3]), (2, 8))
        collection.upsert(repeated, ["a", "empty"])
        collection.upsert([{2**32 - 1: 1, 3: -1}, SparseVector([9, 7], [1, 0.5])], ["b", "c"])
        for query in {7: 1, 3: 1}, {"indices": [7, 3], "values": [1, 1]}, ([3, 7], [1, 1]):
            answer = collection.search(query)
            self.assertEqual(answer.ids, ["a", "c", "empty", "b"])
            self.assertEqual(list(answer.distances), [-7, -0.5, 0, 1])
        self.assertIsNone(answer[0].sparse)
        self.assertEqual(collection.search(repeated[0], k=1).distances, [-29])
        first, empty = collection.get(["a", "empty"])
        self.assertEqual([list(part) for part in first.sparse], [[3, 7], [2, 5]])
        self.assertEqual(len(empty.sparse.indices), 0)
        for pattern, row in [
            ("repeats the index 3", ([3, 3], [1, 2])),
            ("as many indices as values", ([3], [1, 2])),
            ("integers from 0", {-1: 1}),
            ("value at index 4 is inf", {4: 1e39}),
            ("expected one row of a SciPy matrix", [0, 1, 0]),
        ]:
            with self.assertRaisesRegex(nearwell.InvalidArgument, pattern):
                collection.upsert([row], ["bad"])

    def test_sparse_vectors_in_files(self):
        spellings = [{"indices": [7, 3], "values": [2, 0.5]}, {"3": 0.5, "7": 2}, "7:2 3:0.5"]
        rows = [{"id": f"r{row}", "terms": value} for row, value in enumerate(spellings)]
        self.write_jsonl("a.jsonl", rows)
        self.run_cli("import", "a", "a.jsonl", "--metric", "sparse_dot", "--column", "terms")
        self.run_cli("import", "b", "a.jsonl", "--field", "terms:sparse_dot")
        expected = {"indices": [3, 7], "values": [0.5, 2]}
        self.assertEqual(
            [item["sparse"] for item in self.run_cli_jsonl("export", "a")], [expected] * 3
        )
        for name, flags in (
            ("a", ["--metric", "sparse_dot"]),
            ("b", ["--field", "terms:sparse_dot"]),
        ):
            for extension in "csv", "jsonl":
                path = self.write_text(
                    f"e.{extension}", self.run_cli("export", name, "--format", extension)
                )
                self.run_cli("import", name + extension, path, *flags)
                self.assertEqual(
                    self.run_cli("export", name + extension), self.run_cli("export", name)
                )
        [answer] = self.run_cli_jsonl("search", "a", "--sparse", json.dumps({"7": 3}), "-k", 1)
        self.assertEqual(answer["hits"][0]["distance"], -6)
        self.assertIn("expected pairs", self.run_cli_error("search", "a", "--sparse", "1,2,3"))

    def test_float16_rounds_items_but_not_queries(self):
        for metric, dimension in ("l2", 8), ("cosine", 5), ("dot", 1), ("l1", 2):
            items = self.random.standard_normal((3000, dimension)).astype(np.float32)
            rounded = items.astype(np.float16).astype(np.float32)
            narrow = self.client.create(metric, metric, options={"dtype": "float16"})
            wide = self.client.create(f"wide_{metric}", metric)
            narrow.upsert(items)
            wide.upsert(rounded)
            narrow.optimize()
            narrow.backup(self.directory / metric)
            restored = self.client.restore(f"restored_{metric}", self.directory / metric)
            expected = wide.search_batch(items[:20]).distances
            for collection in narrow, restored:
                np.testing.assert_array_equal(collection.get(range(50)).vectors, rounded[:50])
                np.testing.assert_array_equal(
                    collection.search_batch(items[:20]).distances, expected
                )
            self.assertEqual(narrow.search(id=7).ids, wide.search(id=7).ids)
        with self.assertRaisesRegex(nearwell.InvalidArgument, r"vector\[1\] is -70000; .* 65504"):
            narrow.upsert([[1, -70_000]], ["big"])

    def test_weights_of_a_query(self):
        items = (self.random.standard_normal((6000, 20)) / np.arange(1, 21)).astype(np.float32)
        queries = items[:15] + np.float32(0.05)
        stored = self.random.uniform(0.1, 10, 20)
        squares = (queries[:, None].astype(float) - items) ** 2
        for name, settings in [
            ("voronoi", {"metric": "l2"}),
            ("gnat", {"metric": "l2", "index": "gnat"}),
            ("graph", {"metric": "l2", "index": "graph", "options": {"sketches": False}}),
            ("weighted", {"metric": "mahalanobis", "weights": stored}),
        ]:
            collection = self.client.create(name, **settings)
            collection.upsert(items)
            collection.optimize()
            for weights in self.random.uniform(1, 4, 20), np.full(20, 0.01), np.arange(20) % 2:
                distances = np.sqrt(squares @ weights)
                answers = collection.search_batch(queries, weights=weights, target_recall=0.5)
                self.assert_nearest(answers, distances)
                radius = answers[0].distances[5]
                self.assertEqual(
                    collection.search(queries[0], weights=weights, radius=radius).ids,
                    answers[0].ids[:6],
                )
                limited = collection.search(queries[0], weights=weights, quota=600)
                missed = np.delete(distances[0], np.array(limited.ids, int))
                self.assertLessEqual(limited.certain_radius or 0, missed.min())
        for pattern, weights in (r"weights\[1\] is -1", [1, -1] * 10), ("has 2 elements", [1, 1]):
            with self.assertRaisesRegex(nearwell.InvalidArgument, pattern):
                collection.search(queries[0], weights=weights)
        with self.assertRaisesRegex(nearwell.InvalidArgument, "requires the metric l2"):
            self.client.create("cosine", "cosine").search([1, 2], weights=[1, 1])

    def test_zero_weight_keeps_ties_in_id_order(self):
        self.client.create("c", "l2").upsert([[1, 9], [1, 0], [2, 0]], list("abc"))
        [answer] = self.run_cli_jsonl("search", "c", "--vector", "1,0", "--weights", "1,0", "-k", 1)
        self.assertEqual(answer["hits"][0]["id"], "a")

    def test_min_similarity_includes_its_boundary(self):
        collection = self.client.create("c", "cosine")
        collection.upsert([[4, 3], [3, 4], [1, 0]], list("abc"))
        self.assertEqual(collection.search([1, 0], min_similarity=0.8).ids, ["c", "a"])
        self.assertEqual(len(collection.join(min_similarity=0.8)), 2)
        self.assertEqual(collection.cluster(min_similarity=0.9).outliers.sum(), 1)
        for pattern, target, options in [
            ("at most 1", collection, {"min_similarity": 80}),
            ("both set", collection, {"min_similarity": 0.5, "radius": 0.5}),
            ("0 or more", collection, {"radius": -1}),
            (
                "l2 is not based on a similarity",
                self.client.create("d", "l2"),
                {"min_similarity": 0},
            ),
        ]:
            with self.assertRaisesRegex(nearwell.InvalidArgument, pattern):
                target.search([1, 0], **options)
