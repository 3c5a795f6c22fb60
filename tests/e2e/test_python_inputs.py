"""Tests that the Python client stores and queries what the caller's data means."""

import datetime
import uuid
from decimal import Decimal

import nearwell
import numpy as np
import pandas as pd
from python_client import ClientTest


def get_texts_by_id(collection):
    return {item.id: item.text for item in collection.export()}


class IndexAsIdsTest(ClientTest):
    def setUp(self):
        super().setUp()
        self.client = self.connect()
        self.words = self.client.create("words", "edit")
        self.frame = pd.DataFrame({"text": ["ant", "bee", "cat"], "customer_id": [30, 10, 20]})

    def test_hit_id_locates_its_row(self):
        for name, frame in {
            "sliced": self.frame.iloc[1:],
            "filtered": self.frame[self.frame.text != "bee"],
            "sorted": self.frame.sort_values("customer_id"),
            "indexed": self.frame.set_index("customer_id"),
            "labelled": self.frame.set_axis(["x", "y", "z"]),
        }.items():
            texts = frame.text.tolist()
            for form, arguments in {
                "frame": {"objects": frame},
                "series": {"objects": frame.text},
                "attribute_frame": {"objects": texts, "attributes": frame},
                "attribute_columns": {"objects": texts, "attributes": {"copy": frame.text}},
            }.items():
                with self.subTest(name, form=form):
                    words = self.client.create(f"{name}.{form}", "edit")
                    words.upsert(**arguments)
                    expected = {str(label): text for label, text in frame.text.items()}
                    self.assertEqual(get_texts_by_id(words), expected)

    def test_row_numbers_take_prefix_and_do_not_overwrite(self):
        self.words.upsert(self.frame.iloc[2:])
        other = pd.Series(["dog"], index=[2])
        self.assertRaises(nearwell.AlreadyExists, self.words.upsert, other)
        self.words.upsert(other, id_prefix="other-")
        self.assertEqual(get_texts_by_id(self.words), {"2": "cat", "other-2": "dog"})
        self.words.upsert(other, replace=True)
        self.assertEqual(self.words.get(2).texts, ["dog"])

    def test_named_index_overwrites_and_rejects_prefix(self):
        customers = self.frame.set_index("customer_id")
        self.words.upsert(customers)
        self.words.upsert(customers.text.str.upper().loc[[10]])
        self.assertEqual(get_texts_by_id(self.words), {"30": "ant", "10": "BEE", "20": "cat"})
        with self.assertRaisesRegex(nearwell.InvalidArgument, "id_prefix is 'x'"):
            self.words.upsert(customers, id_prefix="x")

    def test_rejects_unsuitable_index_unless_ids_are_given(self):
        for message, index in {
            "repeats the label 0": [0, 1, 0],
            "has 2 levels": pd.MultiIndex.from_tuples([("a", 1), ("a", 2), ("b", 1)]),
            "has the type float64": [0.5, 1.0, 2.0],
            "has the type datetime64": pd.date_range("2024-01-01", periods=3),
        }.items():
            frame = self.frame.set_axis(index)
            with self.subTest(message):
                for objects in frame, frame.text:
                    with self.assertRaisesRegex(nearwell.InvalidArgument, f"{message}.*ids="):
                        self.words.upsert(objects)
                self.assertEqual(self.words.upsert(frame, ids="customer_id"), 3)
        self.assertEqual(self.words.export().ids, ["30", "10", "20"])

    def test_rejects_ambiguous_ids_and_misaligned_columns(self):
        ids = self.frame.customer_id
        for message, call in {
            "ids is": lambda: self.words.delete(self.frame[["customer_id"]]),
            "ids is array": lambda: self.words.get(np.array([1], "datetime64[ns]")),
            "ambiguous": lambda: self.words.upsert(self.frame.assign(Id=ids, ID=ids + 1)),
            "duplicate": lambda: self.words.upsert(self.frame.set_axis(["text"] * 2, axis=1)),
            "indexes differ": lambda: self.words.upsert(
                self.frame.text, attributes={"n": ids.sort_values()}
            ),
        }.items():
            with self.subTest(message), self.assertRaisesRegex(nearwell.InvalidArgument, message):
                call()

    def test_empty_frame_stores_nothing(self):
        self.assertEqual(self.words.upsert(self.frame.iloc[:0]), 0)


class AttributeTypesTest(ClientTest):
    def test_narrow_float_matches_its_decimal_form(self):
        words = self.connect().create("words", "edit")
        values = np.array([0.1, np.nan], np.float32)
        forms = {
            "array": {"s": values},
            "float16": {"s": values.astype(np.float16)},
            "rows": [{"s": values[0]}, {}],
            "frame": pd.DataFrame({"s": values}),
            "nullable": pd.DataFrame({"s": pd.array([0.1, None], "Float32")}),
            "categorical": pd.DataFrame({"s": pd.array([0.1, None], "Float32")}).astype("category"),
        }
        for name, attributes in forms.items():
            words.upsert(["a", "b"], [name, f"{name}.missing"], attributes)
        for value in "0.1", nearwell.literal(values[0]):
            self.assertEqual(words.search("a", filter=f"s = {value}").ids, sorted(forms))
        self.assertEqual(
            words.get([f"{name}.missing" for name in forms]).attributes, [{}] * len(forms)
        )

        words.upsert(["a"], ["nested"], [{"s": np.array([[0.1, 0.7]], np.float32)}])
        self.assertEqual(words.get("nested").attributes, [{"s": [[0.1, 0.7]]}])

    def test_stores_and_finds_uuid_decimal_and_duration(self):
        words = self.connect().create("words", "edit")
        key = uuid.UUID(int=7)
        for value, expected in [
            (key, "00000000-0000-0000-0000-000000000007"),
            (Decimal("19.90"), 19.9),
            (Decimal("1E+3"), 1000),
            (Decimal(2**53 + 2), "9007199254740994"),
            (Decimal("0.12345678901234567890"), "0.12345678901234567890"),
            (np.timedelta64(90, "m"), 5400),
            (np.timedelta64(1_500_000_001, "ns"), 1.500000001),
            (pd.Timedelta(1_500_000_001, "ns"), 1.500000001),
            (datetime.timedelta(days=-1, milliseconds=250), -86399.75),
        ]:
            for attributes in [{"a": value}], pd.DataFrame({"a": [value]}):
                with self.subTest(repr(value), attributes=type(attributes)):
                    words.upsert(["x"], [key], attributes)
                    answer = words.search("x", filter=f"a = {nearwell.literal(value)}")
                    self.assertEqual(
                        (answer.ids, answer.attributes), ([str(key)], [{"a": expected}])
                    )

    def test_conflicting_attribute_names_survive_frame_round_trip(self):
        words = self.connect().create("words", "edit")
        attributes = [{"attributes.other": 2, "id": 1, "text": "caption"}]
        words.upsert(["a"], ["key"], attributes)
        words.upsert(words.export().to_pandas())
        self.assertEqual(words.get("key").attributes, attributes)

    def test_converts_times_in_arrays_and_omits_missing_values(self):
        words = self.connect().create("words", "edit")
        columns = {
            "durations": [np.array([2 * 10**9], "timedelta64[ns]")],
            "dates": [np.array(["2020-01-02"], "datetime64[ns]")],
            "no_duration": np.array(["NaT"], "timedelta64[s]"),
            "no_price": [Decimal("NaN")],
        }
        words.upsert(["a"], attributes=columns)
        self.assertEqual(
            words.export().attributes, [{"dates": ["2020-01-02T00:00:00"], "durations": [2]}]
        )
        with self.assertRaisesRegex(nearwell.InvalidArgument, "no fixed length"):
            words.upsert(["a"], attributes=[{"a": np.timedelta64(1, "M")}])


class Float32Test(ClientTest):
    def setUp(self):
        super().setUp()
        self.points = self.connect().create("points", "l2")

    def test_rejects_integers_that_float32_would_round(self):
        self.points.upsert([[0, 0]], ["origin"])
        # The last one becomes a valid float32 value if it is first rounded to float64.
        for integer in 2**24 + 1, 1_700_000_001, -1_700_000_050, 2**63 - 1, 2**60 + 1:
            forms = {
                "ints": [[0, integer]],
                "mixed_list": [[0.5, integer]],
                "array": np.array([[0, integer]]),
                "arrays": [np.array([0, integer])],
                "objects": np.array([[0.5, integer]], object),
                "decimals": [[Decimal(0), Decimal(integer)]],
                "series": pd.Series([[0.5, integer]]),
                "series_of_arrays": pd.Series([np.array([0, integer])]),
                "mixed_frame": pd.DataFrame({"x": [0.5], "t": [integer]}),
                "nullable_frame": pd.DataFrame({"x": [0.5], "t": pd.array([integer], "Int64")}),
            }
            if abs(integer) < 2**31:
                forms |= {
                    dtype: np.array([[0, integer]], dtype) for dtype in ("int32", "float64", ">i8")
                }
            message = f"coordinate 1 of row 0 is {integer}.*float32 cannot hold"
            for name, vectors in forms.items():
                is_frame = isinstance(vectors, pd.DataFrame)
                calls = [
                    (self.points.upsert, vectors, {"column": ["x", "t"]} if is_frame else {}),
                    (self.points.search_batch, vectors, {}),
                ]
                if not is_frame:
                    calls.append((self.points.search, vectors[0], {}))
                    calls.append((lambda query: self.points.cluster(of=query), vectors[0], {}))
                for function, argument, options in calls:
                    with (
                        self.subTest(name, integer=integer, function=function.__name__),
                        self.assertRaisesRegex(nearwell.InvalidArgument, message),
                    ):
                        function(argument, **options)
        self.assertEqual(self.points.export().ids, ["origin"])

    def test_error_locates_row_beyond_first_chunk(self):
        vectors = np.zeros((1000, 1000), np.uint64)
        vectors[900, 7] = 2**64 - 1
        with self.assertRaisesRegex(nearwell.InvalidArgument, "coordinate 7 of row 900") as context:
            self.points.upsert(vectors)
        self.assertEqual(context.exception.index, 900)

    def test_rejects_a_timestamp_with_a_fraction(self):
        with self.assertRaisesRegex(nearwell.InvalidArgument, "1700000001.5.*float32 cannot hold"):
            self.points.upsert([[0, 1_700_000_001.5]])

    def test_accepts_exact_integers_and_rounds_floats(self):
        for vectors in (
            [[2**24, -(2**24)], [1_700_000_000, -(2**63)]],
            [[0.1, 2**70]],
            [[1e30, 1_700_000_000.5]],
            np.array([[1e30, 1_700_000_000.5]]),
            np.array([[1_700_000_001, 0]]).astype(np.float32),
        ):
            with self.subTest(vectors):
                ids = range(len(vectors))
                self.points.upsert(vectors, ids)
                expected = np.array(vectors, np.float32)
                np.testing.assert_array_equal(self.points.get(ids).vectors, expected)


class CoordinateNamesTest(ClientTest):
    def setUp(self):
        super().setUp()
        self.client = self.connect()
        self.frame = pd.DataFrame({"id": ["a", "b"], "x": [1, 9], "y": [9, 1]})

    def assert_matches_by_name(self, points):
        """Checks `points`, which holds self.frame with the coordinate order x, y."""
        swapped = self.frame[["id", "y", "x"]].rename(columns={"y": "Y"})
        for queries in swapped, swapped[["Y", "x"]], (row for _, row in swapped.iterrows()):
            self.assertEqual(points.search_batch(queries, k=1).ids.tolist(), [["a"], ["b"]])
        self.assertEqual(points.search(swapped.iloc[0], radius=0).ids, ["a"])
        self.assertEqual(points.cluster(radius=1, of=swapped.iloc[0]).ids, ["a"])

        points.upsert(swapped.assign(id=["c", "d"]), column=["y", "x"])
        points.upsert(swapped.assign(id=["e", "f"], z=3))
        items = points.get(["c", "e"])
        self.assertEqual(items.vectors.tolist(), [[1, 9], [1, 9]])
        self.assertEqual(items.attributes, [{}, {"z": 3}])

    def test_names_given_at_creation_apply_to_every_client(self):
        points = self.client.create("points", "l2", columns=self.frame.columns[1:])
        points.upsert(self.frame)
        self.assertEqual(points.describe().options, {"columns": '["x","y"]'})
        self.assert_matches_by_name(self.connect().collection("points"))

    def test_reads_names_that_the_command_stored(self):
        self.run_cli("create", "points", "--metric", "l2", "--option", 'columns=["x", "y"]')
        points = self.client.collection("points")
        points.upsert([[1, 9], [9, 1]], ["a", "b"])
        self.assert_matches_by_name(points)

    def test_first_upsert_names_the_coordinates_for_every_client(self):
        for name in "writer", "opened_before", "opened_after":
            collections = {"writer": self.client.create(name, "l2")}
            collections["opened_before"] = self.client.collection(name)
            collections["writer"].upsert(self.frame, column=["x", "y"])
            collections["opened_after"] = self.client.create(name, "l2", exist_ok=True)
            with self.subTest(name):
                self.assert_matches_by_name(collections[name])

    def test_unlabelled_vectors_match_by_position(self):
        points = self.client.create("points", "l2", columns=["x", "y"])
        points.upsert(pd.DataFrame({"id": ["a", "b"], "vector": [[1, 9], [9, 1]]}))
        for queries in [[9, 1]], np.array([[9, 1]]), pd.DataFrame([[9, 1]]), [pd.Series([9, 1])]:
            self.assertEqual(points.search_batch(queries, k=1).ids.tolist(), [["b"]])

    def test_rejects_labels_that_do_not_match(self):
        points = self.client.create("points", "l2", columns=["x", "y"])
        malformed = self.client.create("malformed", "l2", options={"columns": "x,y"})
        renamed = self.frame.rename(columns={"y": "z"})
        for message, call in [
            ("0 of the labels.*match 'y'", lambda: points.upsert(renamed)),
            ("0 of the labels.*match 'y'", lambda: points.upsert(renamed, column=["x", "z"])),
            ("0 of the labels.*match 'y'", lambda: points.search_batch(renamed)),
            ("2 of the labels.*match 'x'", lambda: points.search_batch(self.frame[[*"xxy"]])),
            ("lists 3 names", lambda: points.upsert(self.frame.assign(z=0), column=[*"xyz"])),
            ("expected a JSON array", lambda: malformed.upsert(self.frame)),
            ("distinct strings", lambda: self.client.create("c", "l2", columns="xy")),
            ("distinct strings", lambda: self.client.create("c", "l2", columns=["x", "x"])),
        ]:
            with self.subTest(message), self.assertRaisesRegex(nearwell.InvalidArgument, message):
                call()
