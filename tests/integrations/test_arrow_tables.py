"""Tests how upserts and searches find the objects, ids and attributes of Arrow and Polars data."""

import nearwell
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from arrow_fixture import ArrowTest, create_reader, dump_items

VECTORS = [[0.0, 1.0], [2.0, 3.0], [4.0, 5.0], [6.0, 7.0], [8.0, 9.0]]
IDS = list("abcde")


class ForeignStream:
    """Data of another library, which has only the Arrow C stream interface."""

    def __init__(self, data):
        self._data = data

    def __arrow_c_stream__(self, requested_schema=None):
        return self._data.__arrow_c_stream__(requested_schema)


class TablesTest(ArrowTest):
    def setUp(self):
        super().setUp()
        self.use_small_tables()

    def create_sources(self, table):
        return {
            "Table": table,
            "RecordBatch": table.combine_chunks().to_batches()[0],
            "RecordBatchReader": create_reader(table, 3),
            "C stream": ForeignStream(table),
            "DataFrame": pl.DataFrame(table),
            "LazyFrame": pl.DataFrame(table).lazy(),
            "Parquet": self.write_parquet(table, row_group_size=3),
        }

    def test_every_source_gives_the_same_items(self):
        years = [2001, None, 2003, 2004, None]
        table = pa.table({"ID": IDS, "Vector": VECTORS, "year": years})
        expected = {
            item_id: (vector, {} if year is None else {"year": year})
            for item_id, vector, year in zip(IDS, VECTORS, years, strict=True)
        }
        for name, source in self.create_sources(table).items():
            with self.subTest(name):
                collection, reports = self.create_collection(), []
                self.assertEqual(collection.upsert(source, progress=reports.append), 5)
                self.assertEqual(dump_items(collection), expected)
                has_length = name not in ("RecordBatchReader", "C stream", "LazyFrame")
                self.assertEqual(reports[-1][1:], (5, 5 if has_length else 0))

    def test_row_numbers_count_across_tables_and_keep_other_content(self):
        for name, source in self.create_sources(pa.table({"vector": VECTORS})).items():
            with self.subTest(name):
                expected = {f"p{row}": (vector, {}) for row, vector in enumerate(VECTORS)}
                self.assertEqual(self.store(source, id_prefix="p"), expected)
        collection = self.create_collection()
        collection.upsert(pa.table({"vector": VECTORS}))
        reversed_table = pa.table({"vector": VECTORS[::-1]})
        self.assertRaises(nearwell.AlreadyExists, collection.upsert, reversed_table)
        self.assertEqual(collection.upsert(reversed_table, replace=True), 5)

    def test_separate_ids_and_attributes_pair_by_position(self):
        table = pa.table({"vector": VECTORS})
        expected = {key: (VECTORS[row], {"n": row}) for row, key in enumerate(IDS)}
        for objects, ids, attributes in [
            (table, IDS, [{"n": row} for row in range(5)]),
            (create_reader(table), pa.array(IDS), pa.table({"n": range(5)})),
            (table, None, pd.DataFrame({"n": range(5)}, index=IDS)),
            (table["vector"], pl.Series(IDS), {"n": pa.array(range(5))}),
            (
                pl.Series(VECTORS),
                ForeignStream(pa.chunked_array([IDS])),
                {"n": pl.Series(range(5))},
            ),
            (ForeignStream(table["vector"]), IDS, pl.DataFrame({"n": range(5)})),
            (np.array(VECTORS), IDS, pa.array([{"n": row} for row in range(5)])),
        ]:
            with self.subTest(objects=type(objects), attributes=type(attributes)):
                self.assertEqual(self.store(objects, ids=ids, attributes=attributes), expected)

    def test_inconsistent_arguments_are_refused(self):
        table = pa.table({"vector": VECTORS})
        self.assert_refused("3 ids for 5 rows", table, ids=IDS[:3])
        self.assert_refused("3 ids for 4 or more rows", create_reader(table), ids=IDS[:3])
        self.assert_refused("6 rows of attributes for 5", create_reader(table), attributes=[{}] * 6)
        self.assert_refused("a set, which has no order", table, ids=set(IDS))
        self.assert_refused("'a' is given 2 times", table, ids=list("abcda"))
        self.assert_refused("applies only to row numbers", table, ids=IDS, id_prefix="p")
        self.assert_refused("no column 'key'; name one of", table, ids="key")
        self.assert_refused("no column 'text'", table, "edit")
        with_year = table.append_column("year", [range(5)])
        self.assert_refused("attributes are given twice", with_year, attributes=[{}] * 5)
        self.assert_refused("duplicate column names", with_year.append_column("year", [range(5)]))

    def test_errors_give_the_row_in_the_whole_input(self):
        def create_table(last_vector=VECTORS[4], last_id="e", **columns):
            return pa.table(
                {"id": [*IDS[:4], last_id], "vector": [*VECTORS[:4], last_vector], **columns}
            )

        self.assert_refused("row 4 has a null", create_table(None), index=4)
        self.assert_refused("row 4 has a null", create_table([1.0, None]), index=4)
        self.assert_refused("coordinate 1 of row 4 is", create_table([0, 1700000001]), index=4)
        self.assert_refused("row 4 .*dimension", create_table([1.0]), index=4)
        self.assert_refused("id 4 is None", create_table(last_id=None), index=4)
        self.assert_refused("row 4 repeats the id 'a'", create_table(last_id="a"), index=4)
        self.assert_refused("row 4: an attribute", create_table(b=[None] * 4 + [b"x"]), index=4)
        ragged = pa.table({"vector": [*VECTORS[:3], [1.0]]})
        self.assert_refused("row 3 has 1 coordinates; expected 2", ragged, index=3)
        self.assert_refused("row 3 is None", pa.table({"text": [*"abc", None]}), "edit", index=3)

    def test_a_repeated_id_is_found_at_any_distance(self):
        ids = list(range(200))
        self.assertEqual(len(self.store(pa.table({"id": ids, "text": ["x"] * 200}), "edit")), 200)
        for repeated_id in (0, 77, 190, 199):
            table = pa.table({"id": [*ids, repeated_id], "text": ["x"] * 201})
            self.assert_refused(f"row 200 repeats the id '{repeated_id}'", table, "edit", index=200)

    def test_a_stream_is_one_atomic_write_with_delete_filter(self):
        collection = self.create_collection()
        table = pa.table({"id": IDS, "vector": VECTORS, "old": [True] * 5})
        collection.upsert(table)
        invalid = create_reader(pa.table({"id": list("vwxyz"), "vector": [*VECTORS[:4], None]}))
        with self.assertRaises(nearwell.InvalidArgument):
            collection.upsert(invalid, delete_filter="old = true")
        self.assertEqual(sorted(dump_items(collection)), IDS)
        for empty in (table[:0], pl.DataFrame(table).lazy().head(0), self.write_parquet(table[:0])):
            collection.upsert(table)
            result = collection.upsert(empty, delete_filter="old = true")
            self.assertEqual((result, result.deleted), (0, 5))

    def test_named_coordinates_are_matched_by_name(self):
        places = self.create_collection()
        places.upsert(pa.table({"y": [1, 3, 5], "x": [0.0, 2.0, 4.0]}), column=["x", "y"])
        places.upsert(pl.DataFrame({"id": ["new"], "Y": [7], "X": [6], "kind": ["town"]}))
        self.assertEqual(dump_items(places)["2"], ([4, 5], {}))
        self.assertEqual(dump_items(places)["new"], ([6, 7], {"kind": "town"}))
        queries = pa.table({"note": ["p", "q"], "y": [7, 1], "x": [6, 0]})
        for source in (queries, queries.to_batches()[0], pl.DataFrame(queries)):
            self.assertEqual(places.search_batch(source, k=1).ids.tolist(), [["new"], ["0"]])
        with self.assertRaisesRegex(nearwell.InvalidArgument, "0 of the labels .* match 'x'"):
            places.search_batch(queries.drop_columns("x"))
        with self.assertRaisesRegex(nearwell.InvalidArgument, "row 1 has a null in the column 'x'"):
            places.upsert(pa.table({"x": [1, None], "y": [1, 2]}))

    def test_named_fields_may_be_missing(self):
        fields = {"body": "bm25", "embedding": "l2", "terms": "sparse_dot"}
        table = pa.table(
            {
                "id": list("abc"),
                "body": ["swept wing", " ", None],
                "embedding": pa.array([None, [1, 0], [0, 1]], pa.list_(pa.float32(), 2)),
                "terms": [None, None, {"indices": [7], "values": [0.5]}],
            }
        )
        expected = {
            "a": ({"body": "swept wing"}, {}),
            "b": ({"embedding": [1, 0]}, {}),
            "c": ({"embedding": [0, 1], "terms": {7: 0.5}}, {}),
        }
        for name, source in self.create_sources(table).items():
            with self.subTest(name):
                collection = self.create_collection(fields=fields)
                collection.upsert(source)
                self.assertEqual(dump_items(collection), expected)
        collection = self.create_collection(fields=fields)
        collection.upsert({name: table[name] for name in fields}, table["id"])
        self.assertEqual(dump_items(collection), expected)

        for queries in (table, pl.DataFrame(table), {name: table[name] for name in fields}):
            answers = collection.search_batch(queries, k=1)
            self.assertEqual(answers.ids.tolist(), [["a"], ["b"], ["c"]])
        answers = collection.search_batch(table["embedding"][1:], k=1)
        self.assertEqual(answers.ids.tolist(), [["b"], ["c"]])
        self.assertEqual(collection.search(table["body"][0]).ids, ["a"])

        rounded = pa.array([None, None, None, [0, 1700000001]])
        with self.assertRaisesRegex(
            nearwell.InvalidArgument, "'embedding': .* of row 3 "
        ) as caught:
            collection.upsert(
                pa.table({"body": [*"abcd"], "embedding": rounded, "terms": [None] * 4})
            )
        self.assertEqual(caught.exception.index, 3)

    def test_columns_are_queries_and_ids(self):
        collection = self.create_collection()
        table = pa.table({"id": range(5), "vector": VECTORS})
        collection.upsert(table)
        expected = [[str(row)] for row in range(5)]
        for data in (table, table.to_batches()[0], pl.DataFrame(table)):
            self.assertEqual(collection.search_batch(data["vector"], k=1).ids.tolist(), expected)
            self.assertEqual(len(collection.search_batch(ids=data["id"])), 5)
            self.assertEqual(collection.search(data["vector"][3], k=1).ids, ["3"])
            self.assertEqual(collection.get(data["id"][1:3]).ids, ["1", "2"])
            self.assertEqual(collection.get(data["id"][4]).ids, ["4"])
            self.assertRaisesRegex(nearwell.InvalidArgument, "(?s)ids is", collection.get, data)
        self.assertEqual(len(collection.search_batch(table["vector"][:0])), 0)

    def test_a_stored_pandas_index_gives_the_ids_that_the_frame_does(self):
        frame = pd.DataFrame({"vector": VECTORS, "year": range(2000, 2005)})
        for name, indexed, arguments in [
            ("default", frame, {"id_prefix": "p"}),
            ("range", frame[1::2], {"id_prefix": "p"}),
            ("integers", frame.iloc[[4, 0, 3]], {"id_prefix": "p"}),
            ("strings", frame.set_axis(IDS), {}),
            ("named", frame.set_axis(pd.Index([9, 4, 7, 1, 2], name="sku")), {}),
            ("named range", frame[2:].rename_axis("sku"), {}),
            ("named like a column", frame.set_axis(pd.Index(IDS, name="year")), {}),
            ("beside an id column", frame.assign(id=IDS).iloc[[4, 0, 3]], {}),
            ("beside ids", frame.iloc[[4, 0, 3]], {"ids": IDS[:3]}),
        ]:
            with self.subTest(name):
                indexed.to_parquet(path := self.directory / "frame.parquet")
                expected = self.store(indexed, **arguments)
                self.assertEqual(self.store(path, **arguments), expected)
                self.assertEqual(self.store(pa.table(indexed), **arguments), expected)

    def test_an_unusable_pandas_index(self):
        frame = pd.DataFrame({"vector": VECTORS, "kind": list("xxyyz"), "n": range(5)})
        by_levels = pa.table(frame.set_index(["kind", "n"]))
        self.assert_refused("index gives the ids, but it has 2 levels", by_levels)
        self.assertEqual(self.store(by_levels, ids="n")["4"], ([8, 9], {"kind": "z"}))
        self.assert_refused("has the type double", pa.table(frame.set_axis(np.arange(5.0))))
        self.assert_refused("row 3 repeats the id '0'", pa.table(frame.iloc[[0, 2, 1, 0]]), index=3)
        # The metadata describes rows and columns that are gone.
        self.assertEqual(list(self.store(pa.table(frame[2:]).slice(1))), ["0", "1"])
        self.assertEqual(len(self.store(by_levels.select(["vector"]))), 5)
