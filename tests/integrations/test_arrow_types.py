"""Tests the conversion of each Arrow type to objects, ids and attribute values."""

import datetime
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from arrow_fixture import ArrowTest
from nearwell._inputs import to_column

VECTORS = [[0, 1], [2, 3], [4, 5]]


def slice_and_chunk(array):
    """Returns the values of `array` in chunks that have nonzero offsets, or are empty."""
    padded = pa.concat_arrays([array[-1:], array, array[:1]])
    return pa.chunked_array([padded[1:2], padded[2:2], padded[2:-1]])


class TypesTest(ArrowTest):
    def store_objects(self, array, metric):
        return [value for value, _ in self.store(slice_and_chunk(array), metric).values()]

    def store_attribute(self, array):
        table = pa.table({"text": ["x"] * len(array), "value": slice_and_chunk(array)})
        return [row.get("value", "absent") for _, row in self.store(table, "edit").values()]

    def test_vector_types(self):
        list_types = (pa.list_, pa.large_list, pa.list_view, pa.large_list_view)
        value_types = (pa.float32(), pa.float64(), pa.int8(), pa.uint64(), pa.decimal128(5, 2))
        for array in [
            *(pa.array(VECTORS, create_type(pa.float32())) for create_type in list_types),
            *(pa.array(VECTORS, pa.list_(value_type, 2)) for value_type in value_types),
            pa.FixedSizeListArray.from_arrays(np.arange(6, dtype=np.float16), 2),
            pa.FixedShapeTensorArray.from_numpy_ndarray(np.array(VECTORS, np.float32)),
        ]:
            with self.subTest(str(array.type)):
                self.assertEqual(self.store_objects(array, "l2"), VECTORS)
        overlapping = pa.ListViewArray.from_arrays([2, 0, 1], [2, 2, 2], pa.array([1, 2, 3, 4]))
        self.assertEqual(self.store_objects(overlapping, "l2"), [[3, 4], [1, 2], [2, 3]])

    def test_float32_vectors_are_not_copied(self):
        matrix = np.arange(12, dtype=np.float32).reshape(4, 3)
        array = pa.FixedSizeListArray.from_arrays(matrix.ravel(), 3)
        rows = to_column(array[1:3], "vector").rows
        self.assertEqual(rows.tolist(), matrix[1:3].tolist())
        self.assertTrue(np.shares_memory(rows, matrix))

    def test_vectors_that_would_change_are_refused(self):
        for large in (2**24 + 1, 2**60 + 1):
            pattern = f"coordinate 1 of row 1 is {large}"
            for value_type in (pa.int64(), pa.decimal128(30, 0)):
                self.assert_refused(
                    pattern, pa.array([[0, 0], [0, large]], pa.list_(value_type)), index=1
                )
            table = pa.table({"x": [0.5, 0.5], "y": [0, large]})
            self.assert_refused(pattern, table, column=["x", "y"], index=1)
        self.assert_refused("column has the type string", pa.array(["1,2"]))
        self.assert_refused("vector column has string", pa.array([["1"]]))
        self.assert_refused("vector column has list", pa.array([[[1.0]]]))
        self.assert_refused("expected the shape", pa.array([[]], pa.list_(pa.float32())))
        times = pa.table({"x": pa.array([1], pa.timestamp("s"))})
        self.assert_refused("the column 'x' has timestamp", times, column=["x"])

    def test_text_types(self):
        texts = ["naïve", "a string that is too long for an inline view", "naïve"]
        views = pa.array(texts, pa.string_view())
        for array in [
            pa.array(texts, pa.large_string()),
            views,
            pa.array(texts).dictionary_encode(),
            pa.DictionaryArray.from_arrays([0, 1, 0], views[:2]),
            pa.RunEndEncodedArray.from_arrays([1, 2, 3], texts),
        ]:
            with self.subTest(str(array.type)):
                self.assertEqual(self.store_objects(array, "edit"), texts)
        invalid = pa.array([b"\xff"]).view(pa.string())
        self.assert_refused("can't decode byte 0xff", pa.table({"text": invalid}), "edit")

    def test_fingerprint_types(self):
        bits = [[True] + [False] * 7, [False] * 7 + [True]]
        for array in [
            pa.array(["01", "80"]),
            pa.array([b"\x01", b"\x80"], pa.binary(1)),
            pa.array([b"\x01", b"\x80"], pa.binary_view()),
            pa.array(bits),
        ]:
            with self.subTest(str(array.type)):
                self.assertEqual(self.store_objects(array, "hamming"), ["01", "80"])
        table = pa.table({f"bit{bit}": [row[bit] for row in bits] for bit in range(8)})
        items = self.store(table, "hamming", column=table.column_names)
        self.assertEqual(items, {"0": ("01", {}), "1": ("80", {})})

    def test_sparse_types(self):
        expected = [{3: 0.5, 2**32 - 1: 2}, {}, {1: -1}]
        structs = [{"values": list(row.values()), "indices": list(row)} for row in expected]
        by_name = [{str(index): value for index, value in row.items()} for row in expected]
        for array in [
            pa.array(structs),
            pa.array(expected, pa.map_(pa.uint32(), pa.float32())),
            pa.array(by_name, pa.map_(pa.string(), pa.float64())),
        ]:
            with self.subTest(str(array.type)):
                self.assertEqual(self.store_objects(array, "sparse_dot"), expected)
        for pattern, invalid in [
            ("as many indices as values", {"indices": [1], "values": [1.0, 2.0]}),
            ("integers from 0", {"indices": [-1], "values": [1.0]}),
            ("is None", None),
        ]:
            array = pa.array([structs[0], invalid])
            self.assert_refused(f"row 1.*{pattern}", array, "sparse_dot", index=1)

    def test_id_types(self):
        key = uuid.UUID(int=2**100)
        for array, expected in [
            (pa.array([2**64 - 1], pa.uint64()), "18446744073709551615"),
            (pa.array([-(2**63)]), "-9223372036854775808"),
            (pa.array(["a"], pa.string_view()), "a"),
            (pa.array(["a"]).dictionary_encode(), "a"),
            (pa.array([key.bytes], pa.uuid()), str(key)),
        ]:
            with self.subTest(str(array.type)):
                table = pa.table({"id": array, "text": ["x"]})
                self.assertEqual(list(self.store(table, "edit")), [expected])
                self.assertEqual(list(self.store(self.write_parquet(table), "edit")), [expected])
        for array in (pa.array([1.0]), pa.array([True]), pa.array([1], pa.timestamp("s"))):
            table = pa.table({"id": array, "text": ["x"]})
            self.assert_refused("id 0 is .*expected a string, an integer", table, "edit", index=0)
        nanoseconds = pa.table({"id": pa.array([1], pa.timestamp("ns")), "text": ["x"]})
        self.assert_refused("id 0 is .*expected a string", nanoseconds, "edit", index=0)

    def test_attribute_types(self):
        narrow_struct = pa.struct({"x": pa.float32(), "at": pa.list_(pa.timestamp("ns"))})
        for data_type, values, expected in [
            (pa.bool_(), [True, False], [True, False]),
            (pa.int64(), [2**53, 2**53 + 1], [2**53, "9007199254740993"]),
            (pa.uint64(), [2**64 - 1], ["18446744073709551615"]),
            (pa.float64(), [0.1, float("nan")], [0.1, "absent"]),
            (pa.float32(), [0.1, float("nan")], [0.1, "absent"]),
            (pa.float16(), [np.float16(0.1)], [0.1]),
            (pa.decimal128(5, 2), [Decimal("19.99")], [19.99]),
            (
                pa.decimal256(40, 20),
                [Decimal("0.12345678901234567891")],
                ["0.12345678901234567891"],
            ),
            (pa.date32(), [19783], ["2024-03-01"]),
            (pa.date64(), [86_400_000], ["1970-01-02"]),
            (pa.timestamp("ms"), [1500], ["1970-01-01T00:00:01.500000"]),
            (pa.timestamp("s", "Asia/Tokyo"), [0], ["1970-01-01T09:00:00+09:00"]),
            (
                pa.timestamp("ns", "UTC"),
                [-1, 10**9],
                ["1969-12-31T23:59:59.999999999+00:00", "1970-01-01T00:00:01+00:00"],
            ),
            (pa.time32("s"), [3600], ["01:00:00"]),
            (pa.time64("ns"), [5], ["00:00:00.000000005"]),
            (pa.duration("ns"), [1_500_000_001], [1.500000001]),
            (pa.dictionary(pa.int8(), pa.string()), ["a", "b", "a"], ["a", "b", "a"]),
            (pa.large_list(pa.float32()), [[0.1, None], []], [[0.1, None], []]),
            (pa.list_(pa.int64(), 1), [[2**60]], [[str(2**60)]]),
            (pa.map_(pa.string(), pa.int8()), [{"a": 1}, {}], [{"a": 1}, {}]),
            (
                narrow_struct,
                [{"x": 0.1, "at": [1]}, {}],
                [{"at": ["1970-01-01T00:00:00.000000001"], "x": 0.1}, {"at": None, "x": None}],
            ),
            (pa.json_(), ['{"a": [1]}', '"b"'], [{"a": [1]}, "b"]),
            (pa.uuid(), [bytes(16)], [str(uuid.UUID(int=0))]),
            (pa.null(), [None], ["absent"]),
        ]:
            with self.subTest(str(data_type)):
                stored = self.store_attribute(pa.array([*values, None], data_type))
                self.assertEqual(repr(stored), repr([*expected, "absent"]))

    def test_attributes_equal_those_of_a_pandas_frame(self):
        times = pd.to_datetime(["2024-03-01T09:00:00.123456789", None])
        frame = pd.DataFrame(
            {
                "text": ["a", "b"],
                "time": times,
                "zoned": times.tz_localize("America/New_York"),
                "day": [datetime.date(2024, 3, 1), None],
                "duration": pd.to_timedelta([1_500_000_001, None]),
                "score": np.array([0.1, np.nan], np.float32),
                "count": pd.array([2**62, None], "Int64"),
                "kind": pd.Categorical(["x", None]),
                "tags": [["p", "q"], []],
            }
        )
        expected = self.store(frame, "edit")
        for source in (pa.table(frame), pl.DataFrame(frame), self.write_parquet(pa.table(frame))):
            self.assertEqual(self.store(source, "edit"), expected)

    def test_attributes_that_would_change_are_refused(self):
        periods = pa.table(pd.DataFrame({"value": pd.period_range("2024", periods=1, freq="M")}))
        repeated_keys = pa.array([[("k", 1), ("k", 2)]], pa.map_(pa.string(), pa.int8()))
        for pattern, array in [
            ("no JSON equivalent", pa.array([(1, 2, 3)], pa.month_day_nano_interval())),
            ("no JSON equivalent", periods["value"]),
            ("repeats a key", repeated_keys),
            ("Expecting value", pa.array(["not JSON"], pa.json_())),
            ("", pa.array([2**40], pa.timestamp("s"))),
        ]:
            table = pa.table({"text": ["x"], "value": array})
            self.assert_refused(f"the column 'value' of type .*{pattern}", table, "edit")
        for values in (pl.Series([object()], dtype=pl.Object), pl.Series([1], dtype=pl.Int128)):
            self.assert_refused("which Arrow lacks", pl.DataFrame({"bits": values}), "hamming")
        for pattern, text in [("expected an object", "[]"), ("repeats the columns", '{"n": 2}')]:
            table = pa.table({"text": ["x"], "n": [1], "attributes": pa.array([text], pa.json_())})
            self.assert_refused(pattern, table, "edit", index=0)
