"""Tests to_arrow() and to_polars()."""

import polars as pl
import pyarrow as pa
from arrow_fixture import ArrowTest, dump_items


class ResultsTest(ArrowTest):
    def assert_table(self, result, expected):
        """Asserts the values of both conversions, and that they have the columns of pandas."""
        self.assertEqual(result.to_arrow().to_pydict(), expected)
        self.assertEqual(result.to_polars().to_dict(as_series=False), expected)
        self.assertEqual(result.to_arrow().column_names, list(result.to_pandas().columns))

    def test_items_and_answers(self):
        points = self.create_collection()
        points.upsert([[0, 0], [3, 4]], ["a", "b"], [{"id": 7, "distance": "far"}, {"n": 1.5}])
        vectors = {"vector": [[0, 0], [3, 4]]}
        attributes = {"attributes.id": [7, None], "n": [None, 1.5]}
        self.assert_table(
            points.export(), {"id": ["a", "b"], **vectors, "distance": ["far", None], **attributes}
        )
        self.assertEqual(points.export().to_arrow()["vector"].type, pa.list_(pa.float32(), 2))
        self.assertEqual(points.export().to_polars()["vector"].dtype, pl.Array(pl.Float32, 2))
        hits = {"id": ["a", "b"], "distance": [0, 5], "attributes.distance": ["far", None]}
        self.assert_table(points.search([0, 0]), hits | attributes)
        self.assert_table(points.search([0, 0], with_vectors=True), hits | vectors | attributes)
        self.assert_table(
            points.search_batch([[3, 4], [0, 1]], k=1, select=[]),
            {"query": [0, 1], "id": ["b", "a"], "distance": [0, 1]},
        )

    def test_empty_results_keep_their_types(self):
        points = self.create_collection()
        hit_types = {"id": pa.string(), "distance": pa.float64()}
        self.assertEqual(points.search([0]).to_arrow().schema, pa.schema(hit_types))
        self.assertEqual(
            points.search_batch([]).to_arrow().schema, pa.schema({"query": pa.int64()} | hit_types)
        )
        self.assertEqual(points.export().to_polars().schema, {"id": pl.String})

    def test_fused_hits_have_nulls_for_missing_fields(self):
        notes = self.create_collection(fields={"body": "edit", "embedding": "cosine"})
        notes.upsert({"body": ["ab", "ax"], "embedding": [[1, 0], None]}, ["a", "b"])
        self.assert_table(
            notes.search({"body": "ab", "embedding": [1, 0]}, with_vectors=True),
            {
                "id": ["a", "b"],
                "distance": [0, 2],
                "distance.body": [0, 1],
                "distance.embedding": [0, None],
                "body": ["ab", "ax"],
                "embedding": [[1, 0], None],
            },
        )

    def test_joins_and_clusterings(self):
        words = self.create_collection("edit")
        words.upsert(["cat", "cut", "zebra"], list("abc"), {"n": [1, 2, 3]})
        pair = {"a": ["a"], "b": ["b"], "distance": [1], "a_text": ["cat"], "b_text": ["cut"]}
        self.assert_table(words.join(radius=1, select="n"), pair | {"a_n": [1], "b_n": [2]})
        clustering = words.cluster(radius=1)
        self.assert_table(clustering, clustering.to_pandas().to_dict("list"))
        types = [pa.string(), pa.int64(), pa.bool_(), pa.string()]
        self.assertEqual(clustering.to_arrow().schema.types, types)

    def test_attribute_types_and_round_trip(self):
        columns = {
            "bool": ([True, False], pa.bool_()),
            "integer": ([1, 2**53], pa.int64()),
            "number": ([2**53, 0.5], pa.float64()),
            "list": ([[], ["a", None]], pa.list_(pa.string())),
            "struct": ([{"x": 1}, {"x": None}], pa.struct({"x": pa.int64()})),
            "bool or number": ([True, 1], pa.json_()),
            "string or number": (["1", 1], pa.json_()),
            "mixed list": ([[1, "a"], []], pa.json_()),
            "other members": ([{"x": 1}, {"y": 1}], pa.json_()),
            "no members": ([{}, {}], pa.json_()),
        }
        terms = self.create_collection("sparse_dot")
        attributes = {name: values for name, (values, _) in columns.items()}
        terms.upsert([{4: 0.5}, {}], ["a", "b"], attributes)
        items = terms.export()
        for name, (_, data_type) in columns.items():
            self.assertEqual(items.to_arrow()[name].type, data_type, name)
        for table in (items.to_arrow(), items.to_polars()):
            self.assertEqual(repr(self.store(table, "sparse_dot")), repr(dump_items(terms)))
