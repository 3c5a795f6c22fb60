"""Tests Parquet files in and out, their memory use, and that the libraries are optional."""

import asyncio
import datetime
import random
import textwrap

import grpc
import nearwell
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from arrow_fixture import ArrowTest, dump_items
from nearwell import _api
from nearwell._parquet import ParquetExport


def generate_value(rng, depth=0):
    """Returns a JSON value from few enough choices that types and members often coincide."""
    choice = rng.randrange(7 if depth < 3 else 5)
    if choice < 5:
        return [None, True, rng.randrange(3), 0.1, rng.choice(["", "1", "null", "é"])][choice]
    values = [generate_value(rng, depth + 1) for _ in range(rng.randrange(3))]
    return values if choice == 5 else dict(zip("xy", values, strict=False))


class ParquetTest(ArrowTest):
    def assert_round_trip(self, collection, copy, batch_rows=None):
        """Exports `collection` and upserts the file into `copy`. Returns the file's schema."""
        path = self.directory / f"{collection.name}.parquet"
        if batch_rows is None:
            self.assertEqual(collection.export_parquet(path), collection.count())
        else:
            ids = collection.export().ids
            with ParquetExport(path, collection.describe()) as export:
                for offset in range(0, len(ids), batch_rows):
                    export.write(collection.get(ids[offset : offset + batch_rows]))
        copy.upsert(path)
        # Unlike equality, the text tells True from 1.
        self.assertEqual(repr(dump_items(copy)), repr(dump_items(collection)))
        self.assertEqual(pl.read_parquet(path).height, collection.count())
        return pq.read_schema(path)

    def run_without(self, package, source):
        """Runs `source` in an interpreter that cannot find `package`."""
        prelude = f"""
            from importlib.machinery import PathFinder
            find_spec = PathFinder.find_spec
            PathFinder.find_spec = lambda name, *arguments: (
                None if name == "{package}" else find_spec(name, *arguments)
            )
            """
        return self.run_program(textwrap.dedent(prelude) + textwrap.dedent(source))

    def test_each_kind_of_object_round_trips(self):
        objects = {
            "l2": [[0.1, -1e30], [1e-40, 2**30]],
            "edit": ["naïve", ""],
            "hamming": ["00ff", "a1b2"],
            "sparse_dot": [{2**32 - 1: 0.1, 0: 3}, {}],
        }
        for metric, values in objects.items():
            with self.subTest(metric):
                collection = self.create_collection(metric)
                collection.upsert(values, ["007", "é"], [{"n": 1}, None])
                self.assert_round_trip(collection, self.create_collection(metric))
        fields = {f"by_{metric}": metric for metric in objects} | {"unused": "l2"}
        collection = self.create_collection(fields=fields)
        for row, (metric, values) in enumerate(objects.items()):
            collection.upsert({f"by_{metric}": values[:1]}, [row])
        self.assert_round_trip(collection, self.create_collection(fields=fields), batch_rows=1)

    def test_a_blank_field_round_trips(self):
        collection = self.create_collection(fields={"body": "edit"})
        # Unlike the client's upsert, the API stores a blank text.
        request = _api.create_message("UpsertRequest", collection=collection.name)
        request.items.add(id="blank").fields["body"].text = " "
        request.items.add(id="missing")
        with grpc.insecure_channel(self.address) as channel:
            channel.unary_unary(_api.METHODS["Upsert"][0])(request.SerializeToString())
        self.assertEqual(collection.export().fields, {"body": [" ", None]})
        self.assert_round_trip(collection, self.create_collection(fields={"body": "edit"}))

    def test_types_are_chosen_across_batches(self):
        collection = self.create_collection()
        attributes = [
            {"number": 1, "mixed": 1, "tags": [], "size": {"w": 1}, "id": "x", "VECTOR": 1},
            {"number": 0.5, "mixed": "1", "tags": ["a"], "size": {"w": 0.5}, "vector": [1]},
            {"late": True, "number": None, "attributes": 1, "attributes.id": 2},
        ]
        collection.upsert(np.eye(3), attributes=attributes)
        schema = self.assert_round_trip(collection, self.create_collection(), batch_rows=1)
        expected = {
            "id": pa.string(),
            "vector": pa.list_(pa.float32(), 3),
            "VECTOR": pa.int64(),
            "attributes.id": pa.string(),
            "late": pa.bool_(),
            "mixed": pa.json_(),
            "number": pa.float64(),
            "size": pa.struct({"w": pa.float64()}),
            "tags": pa.list_(pa.string()),
            "attributes.vector": pa.list_(pa.int64()),
            "attributes": pa.json_(),
        }
        self.assertEqual(schema, pa.schema(expected))

    def test_random_attributes_round_trip(self):
        rng, collection = random.Random(1), self.create_collection()
        # More names than there can be columns, of which each occurs about twice.
        attributes = [
            {f"name{rng.randrange(1500)}": generate_value(rng) for _ in range(30)}
            for _ in range(100)
        ]
        collection.upsert(np.zeros((100, 1)), attributes=attributes)
        schema = self.assert_round_trip(collection, self.create_collection(), batch_rows=40)
        self.assertEqual(len(schema), 2 + 1024 + 1)

    def test_an_export_is_filtered_and_atomic(self):
        collection, directory = self.create_collection("edit"), self.directory / "exports"
        directory.mkdir()
        path = directory / "words.parquet"
        self.assertEqual(collection.export_parquet(path), 0)
        self.assertEqual(pq.read_table(path).to_pydict(), {"id": [], "text": []})
        collection.upsert(["a", "b"], attributes={"n": [1, 2]})
        self.assertRaises(FileExistsError, collection.export_parquet, path)
        self.assertEqual(collection.export_parquet(str(path), filter="n = 2", replace=True), 1)
        with self.assertRaises(nearwell.InvalidArgument):
            collection.export_parquet(path, filter="n =", replace=True)
        self.assertEqual(pq.read_table(path).to_pylist(), [{"id": "1", "text": "b", "n": 2}])
        self.assertEqual(list(directory.iterdir()), [path])

    def test_the_async_client_round_trips(self):
        source, copy = self.create_collection(), self.create_collection()
        source.upsert(np.eye(3), attributes={"n": [1, "two", None]})

        async def copy_items(path):
            async with nearwell.AsyncClient(self.address) as client:
                await (await client.collection(source.name)).export_parquet(path)
                await (await client.collection(copy.name)).upsert(path)

        asyncio.run(copy_items(self.directory / "items.parquet"))
        self.assertEqual(dump_items(copy), dump_items(source))

    def test_unreadable_files_are_refused(self):
        collection = self.create_collection("edit")
        collection.upsert(["a distinctive text"])
        collection.export_parquet(path := self.directory / "items.parquet")
        data = path.read_bytes()
        for content in (b"", b"id,text\n", data[:-1], data.replace(b"distinctive", b"dastinctive")):
            path.write_bytes(content)
            self.assert_refused("items.parquet is not a readable Parquet file", path, "edit")
        self.assert_refused("is a directory", self.directory)
        self.assert_refused("pathlib.Path", str(path), "edit")
        self.assertRaises(FileNotFoundError, collection.upsert, self.directory / "missing")

    def test_legacy_timestamps_do_not_wrap_around(self):
        table = pa.table({"text": ["x"], "until": [datetime.datetime(9999, 12, 31)]})
        path = self.write_parquet(table, use_deprecated_int96_timestamps=True, store_schema=False)
        self.assertEqual(self.store(path, "edit"), {"0": ("x", {"until": "9999-12-31T00:00:00"})})

    def test_memory_does_not_grow_with_the_file(self):
        row_count, dimension = 50_000, 1024  # The vectors take 195 MiB, in one row group.
        values = np.random.default_rng(0).random(row_count * dimension, np.float32)
        table = pa.table({"vector": pa.FixedSizeListArray.from_arrays(values, dimension)})
        path = self.write_parquet(table, use_dictionary=False, compression="none")
        self.restart_server("--memory", "1GiB")
        output = self.run_without(
            "pandas",
            f"""
            import pathlib, re
            import nearwell, pyarrow.compute, pyarrow.parquet

            def get_peak_mib():
                status = pathlib.Path("/proc/self/status").read_text()
                return int(re.search(r"VmHWM:\\s*(\\d+)", status)[1]) >> 10

            points = nearwell.Client().create("points", "l1", index="scan")
            path, baseline = pathlib.Path("{path}"), get_peak_mib()
            print(points.upsert(path), points.export_parquet(path, replace=True))
            print(get_peak_mib() - baseline)
            """,
        )
        stored_count, exported_count, growth_mib = map(int, output.split())
        self.assertEqual((stored_count, exported_count), (row_count, row_count))
        self.assertLess(growth_mib, 150)
        self.assertTrue(pq.read_table(path)["vector"].equals(table["vector"]))

    def test_pandas_is_not_needed(self):
        times = pa.array([1], pa.timestamp("ns", "UTC"))
        path = self.write_parquet(pa.table({"vector": [[1.0]], "time": times}))
        program = f"""
            import nearwell, pathlib
            points = nearwell.Client().create("points", "l2")
            points.upsert(pathlib.Path("{path}"))
            print(points.export().to_polars().row(0))
            """
        expected = "('0', [1.0], '1970-01-01T00:00:00.000000001+00:00')\n"
        self.assertEqual(self.run_without("pandas", program), expected)

    def test_pyarrow_and_polars_are_optional(self):
        program = """
            import nearwell, sys
            assert "polars" not in sys.modules
            import polars
            words = nearwell.Client().create("words", "edit")
            print(words.upsert(polars.Series(["a", "b"])))
            try:
                words.export().to_arrow()
            except ImportError as error:
                print(error)
            """
        expected = r"^2\n.*pyarrow.* the extra nearwell\[arrow\]\n$"
        self.assertRegex(self.run_without("pyarrow", program), expected)
