"""Tests named fields, fused searches and text statistics through the Python client."""

import math
import random
from collections import Counter

import nearwell
import numpy as np
import pandas as pd
from python_client import ClientTest


def compute_bm25_distances(texts, query):
    """Returns the documented distance of each of `texts` that shares a word with `query`."""
    documents = {item_id: Counter(text.split()) for item_id, text in texts.items()}
    frequencies = Counter(word for counts in documents.values() for word in counts)
    mean_length = sum(counts.total() for counts in documents.values()) / len(documents)
    weights = {
        word: count * math.log(1 + (len(documents) - n + 0.5) / (n + 0.5))
        for word, count in Counter(query.split()).items()
        if (n := frequencies[word])
    }
    distances = {}
    for item_id, counts in documents.items():
        saturation = 1.2 * (0.25 + 0.75 * counts.total() / mean_length)
        score = sum(w * counts[word] / (counts[word] + saturation) for word, w in weights.items())
        if score:
            distances[item_id] = 1 - score / sum(weights.values())
    return distances


class FieldsTest(ClientTest):
    def create_documents(self, name="docs"):
        body = {"metric": "bm25", "options": {"language": "english"}}
        return self.connect().create(name, fields={"embedding": "cosine", "body": body})

    def create_filled_documents(self):
        documents = self.create_documents()
        columns = {"embedding": [[1, 0], [0, 1], [1, 1]], "body": ["wings", "a wing load", None]}
        documents.upsert(columns, list("abc"), {"year": [1, 2, 2]})
        return documents

    def test_frame_round_trips_with_missing_fields(self):
        documents = self.create_documents()
        frame = pd.DataFrame(
            {"embedding": [np.ones(2), None], "Body": [np.nan, "wing"], "year": [1, 2]}, ["a", "b"]
        )
        self.assertEqual(documents.upsert(frame), 2)
        first, second = documents.get(["a", "b"])
        self.assertEqual((list(first.fields), first.attributes), (["embedding"], {"year": 1}))
        self.assertEqual(second.fields, {"body": "wing"})
        copy = self.create_documents("copy")
        copy.upsert(documents.export().to_pandas())
        pd.testing.assert_frame_equal(copy.export().to_pandas(), documents.export().to_pandas())
        self.assertEqual([field["items"] for field in copy.describe().fields], [1, 1])
        self.assertEqual(copy.list_items().fields, {"body": [None, "wing"]})

    def test_query_forms_agree(self):
        documents = self.create_filled_documents()
        self.assertEqual(documents.search("wing").ids, ["a", "b"])
        self.assertEqual(documents.search([0, 1], field="embedding").ids, ["b", "c", "a"])
        self.assertEqual(documents.search_batch(["load", "x"]).counts.tolist(), [1, 0])
        query, weights = {"body": "wing", "embedding": [0, 1]}, {"body": 3}
        answer = documents.search(query, weights=weights)
        self.assertEqual(answer.ids, ["b", "a", "c"])
        self.assertEqual(answer[2].clause_distances[0], None)
        frame = answer.to_pandas().fillna({"distance.body": 1})
        np.testing.assert_array_equal(
            frame.distance, 3 * frame["distance.body"] + frame["distance.embedding"]
        )
        clauses = [nearwell.Clause("body", "wing", weight=3), nearwell.Clause("embedding", [0, 1])]
        for other in (
            documents.search(clauses),
            documents.search(pd.Series(query), weights=weights),
            documents.search_batch([clauses, clauses])[1],
            documents.search_batch(pd.DataFrame([query]), weights=weights)[0],
            documents.search_batch({"body": ["wing"], "embedding": np.eye(2)[1:]}, weights=weights)[
                0
            ],
        ):
            np.testing.assert_array_equal(other.distances, answer.distances)
        self.assertEqual(documents.search(query, fusion="rrf", fusion_depth=1).ids, ["a", "b"])
        self.assertEqual(documents.search(id="b", weights={"embedding": 0}).ids, ["b", "a"])
        self.assertEqual(documents.search_batch(ids=["c", "b"]).ids[:, 0].tolist(), ["c", "b"])

    def test_export_has_a_column_for_a_field_that_its_items_lack(self):
        documents = self.create_filled_documents()
        documents.upsert(documents.get("c").to_pandas())
        self.assertEqual(list(documents.get("c")[0].fields), ["embedding"])

    def test_frame_has_a_distance_for_each_clause_of_one_field(self):
        clauses = [nearwell.Clause("body", "wing"), nearwell.Clause("body", "load")]
        answer = self.create_filled_documents().search(clauses)
        self.assertEqual(
            answer.to_pandas()[["distance.body", "distance.body.2"]].to_numpy().tolist(),
            [hit.clause_distances for hit in answer],
        )

    def test_rrf_ties_do_not_depend_on_the_order_of_clauses(self):
        points = self.connect().create("points", fields=dict.fromkeys("abc", "l2"))
        rows = np.array([[1, 2, 7], [7, 1, 2], [2, 7, 1], *([i] * 3 for i in range(3, 7))])
        points.upsert({name: rows[:, [i]] for i, name in enumerate("abc")})
        for names in "abc", "bca":
            answer = points.search({name: [0] for name in names}, k=4, fusion="rrf")
            self.assertEqual((answer.ids, len(set(answer.distances))), (list("3012"), 2))

    def test_large_fused_answer_is_paged(self):
        documents = self.create_documents()
        vectors = np.random.default_rng(1).standard_normal((3000, 500), np.float32)
        documents.upsert({"embedding": vectors, "body": ["wing"] * 3000})
        query = {"embedding": vectors[0], "body": "wing"}
        for answer in (
            documents.search(query, k=3000, with_vectors=True),
            documents.search_batch([query], k=3000, with_vectors=True)[0],
        ):
            rows = list(map(int, answer.ids))
            np.testing.assert_array_equal(answer.fields["embedding"], vectors[rows])
            self.assertEqual(
                [sum(hit.clause_distances) for hit in answer], answer.distances.tolist()
            )

    def test_errors_name_the_field(self):
        documents = self.create_filled_documents()
        for pattern, call in [
            ("dict of columns", lambda: documents.upsert([[1, 2]])),
            ("'title'", lambda: documents.upsert({"title": ["x"]})),
            ("'body': row 1", lambda: documents.upsert({"body": [None, 5]})),
            ("differ in length", lambda: documents.upsert({"body": [], "embedding": [[1, 2]]})),
            ('row 0.*"embedding"', lambda: documents.upsert({"embedding": [[1]]}, ["x"])),
            (r"clauses\[0\].*dimension 1", lambda: documents.search({"embedding": [1]})),
            ("'embedding'", lambda: documents.search({"body": "x"}, weights={"embedding": 2})),
            ("fusion_depth", lambda: documents.search({"body": "x"}, fusion_depth=5)),
            ("'embedding'", lambda: documents.upsert(documents.list_items().to_pandas())),
            ("is a field", lambda: documents.upsert({"body": ["x"]}, ["x"], [{"Embedding": 1}])),
            ("'embedding'.*numbers", lambda: documents.search({"embedding": "x"})),
            ("one field", lambda: documents.count({"body": "x"}, radius=1)),
            ("exactly one of metric", lambda: self.connect().create("x")),
        ]:
            with self.subTest(pattern):
                self.assertRaisesRegex(nearwell.InvalidArgument, pattern, call)

    def test_bm25_matches_independent_computation_after_writes_and_restarts(self):
        generator, texts = random.Random(1), {}

        def generate_text():
            words = (int(generator.paretovariate(0.6)) for _ in range(generator.randint(1, 30)))
            return " ".join(f"w{word}" for word in words)

        self.connect().create("texts", "bm25")
        for step in range(12):
            collection = self.connect().collection("texts")
            rows = {str(generator.randrange(900)): generate_text() for _ in range(150)}
            collection.upsert(list(rows.values()), list(rows))
            texts |= rows
            if step % 3 == 1:
                collection.optimize(new_items_only=True)
            deleted_ids = generator.sample(sorted(texts), 40)
            collection.delete(deleted_ids)
            texts = {item_id: texts[item_id] for item_id in texts.keys() - deleted_ids}
            if step % 4 == 2:
                self.restart_server()
            query = generate_text()
            answer = self.connect().collection("texts").search(query, k=1000)
            expected = compute_bm25_distances(texts, query)
            self.assertCountEqual(answer.ids, expected)
            np.testing.assert_allclose(answer.distances, list(map(expected.get, answer.ids)), 1e-12)

    def test_shared_footer_makes_no_duplicates_whatever_the_order_of_imports(self):
        generator = random.Random(1)

        def generate_texts(count, footer):
            words = [f"w{number}" for number in range(1500)]
            return [" ".join(generator.sample(words, 8)) + footer for _ in range(count)]

        documents = self.connect().create("documents", "tfidf")
        documents.upsert(generate_texts(2000, ""))
        documents.optimize()
        footer = "".join(f" footer{number}" for number in range(25))
        documents.upsert(generate_texts(400, footer), id_prefix="later")
        self.assertEqual(len(documents.join(radius=0.2)), 0)

    def test_reads_change_nothing(self):
        words = self.connect().create("words", "morph")
        words.upsert(["walk", "walked", "talk"])
        words.optimize()
        words.upsert(["talked", "walking", "talking"], id_prefix="later")
        description, distances = words.describe(), words.search("walks").distances
        words.cluster()
        stems = words.stem(["talking", "walked"], radius=0.7)
        self.assertEqual(words.describe(), description)
        words.optimize()
        np.testing.assert_array_equal(words.search("walks").distances, distances)
        self.assertEqual(words.stem(["talking", "walked"], radius=0.7), stems)
