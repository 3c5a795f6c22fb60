"""Tests that each method of AsyncClient and AsyncCollection gives the answer of Client's."""

import asyncio
import importlib.util
import inspect
import threading
import unittest

import nearwell
import numpy as np
from python_client import ClientTest

POINTS = np.random.default_rng(1).normal(size=(3000, 8)).astype(np.float32)
ATTRIBUTES = {"bucket": np.arange(len(POINTS)) % 7}


def get_public_methods(class_type):
    members = inspect.getmembers(class_type, inspect.isfunction)
    return {name: method for name, method in members if not name.startswith("_")}


class AsyncClientTest(ClientTest, unittest.IsolatedAsyncioTestCase):
    async def asyncSetUp(self):
        # Debug mode would log each call of the blocking client as a slow step.
        asyncio.get_running_loop().set_debug(False)

    async def connect_async(self, **settings):
        """Returns an AsyncClient of the test's server, which is closed when the test ends."""
        return await self.enterAsyncContext(nearwell.AsyncClient(self.address, **settings))


class InterfaceTest(unittest.TestCase):
    def test_both_forms_have_the_same_methods_and_parameters(self):
        for blocking_type, async_type in [
            (nearwell.Client, nearwell.AsyncClient),
            (nearwell.Collection, nearwell.AsyncCollection),
        ]:
            blocking_methods = get_public_methods(blocking_type)
            async_methods = get_public_methods(async_type)
            self.assertEqual(blocking_methods.keys(), async_methods.keys())
            for name, method in blocking_methods.items():
                with self.subTest(name):
                    signature, async_method = inspect.signature(method), async_methods[name]
                    self.assertEqual(
                        signature.parameters, inspect.signature(async_method).parameters
                    )
                    self.assertNotIn("Async", str(signature))
                    self.assertTrue(method.__doc__)
                    self.assertFalse(inspect.iscoroutinefunction(method))
                    self.assertEqual(
                        inspect.iscoroutinefunction(async_method), name != "export_batches"
                    )


class AnswersTest(AsyncClientTest):
    async def asyncSetUp(self):
        await super().asyncSetUp()
        self.client, self.async_client = self.connect(), await self.connect_async()
        self.async_points = await self.async_client.create("points", "l2")
        self.assertEqual(await self.async_points.upsert(POINTS, attributes=ATTRIBUTES), 3000)
        self.points = self.client.collection("points")

    def assert_same_frame(self, result, expected):
        self.assertIs(type(result), type(expected))
        self.assertGreater(len(expected), 0)
        np.testing.assert_equal(
            result.to_pandas().to_dict("list"), expected.to_pandas().to_dict("list")
        )

    async def test_reads(self):
        for name, arguments in [
            ("search", {"query": POINTS[3], "k": 5, "filter": "bucket = 2"}),
            ("search", {"id": 3, "radius": 100, "with_vectors": True}),
            ("search_batch", {"queries": POINTS[:3], "k": 3}),
            ("search_batch", {"queries": POINTS, "k": 3}),
            ("search_batch", {"ids": range(1500), "k": 2}),
            ("get", {"ids": 7}),
            ("get", {"ids": range(2999, 0, -3)}),
            ("export", {"filter": "bucket < 2"}),
            ("list_items", {"order_by": "bucket", "limit": 50}),
            ("join", {"k": 1, "select": "bucket", "filter": "bucket = 1"}),
            ("join", {"other": self.points, "radius": 0.9, "one_to_one": True}),
            ("cluster", {"k": 3}),
        ]:
            with self.subTest(name, arguments=list(arguments)):
                result = await getattr(self.async_points, name)(**arguments)
                self.assert_same_frame(result, getattr(self.points, name)(**arguments))
        for arguments in {}, {"id": 0, "radius": 3}, {"group_by": "bucket"}:
            self.assertEqual(
                await self.async_points.count(**arguments), self.points.count(**arguments)
            )
        np.testing.assert_array_equal(self.points.export().vectors, POINTS)

    async def test_every_form_of_a_query_vector_is_checked_and_encoded_alike(self):
        expected = self.points.search(POINTS[3].tolist(), k=5)
        strided = np.asfortranarray(POINTS)[3]
        for query in strided, POINTS[3].astype(">f4"), POINTS[3].astype(np.float64):
            self.assert_same_frame(await self.async_points.search(query, k=5), expected)
        for query, message in [
            (np.full(8, 1700000001.0), "float32 cannot hold"),
            (np.ma.masked_greater(POINTS[3], 0), "masked"),
            (POINTS[:2].tolist(), "use search_batch"),
        ]:
            with self.assertRaisesRegex(nearwell.InvalidArgument, message):
                await self.async_points.search(query)

    async def test_writes(self):
        self.assertEqual(await self.async_points.update(filter="bucket = 0", set={"a": 1}), 429)
        self.assertEqual(await self.async_points.update([0, 7], unset="a"), 2)
        self.assertEqual(self.points.count(filter="a = 1"), 427)
        self.assertEqual(await self.async_points.delete(range(1000)), 1000)
        result = await self.async_points.upsert(POINTS[:1], ["new"], delete_filter="a = 1")
        self.assertEqual((result, result.deleted), (1, 286))
        result = await self.async_points.upsert(POINTS[:2], ["x", "y"], unless_within=0)
        self.assertEqual((result, result.skipped), (1, [(0, "x", "new", 0)]))
        self.assertEqual(await self.async_points.delete(filter="id = 'y'"), 1)
        self.assertEqual(self.points.count(), 3000 - 1000 - 286 + 1)

    async def test_administration(self):
        stages = []
        await self.async_points.optimize(progress=stages.append)
        self.assertEqual(stages[-1].stage, "done")
        self.assertEqual(await self.async_points.describe(), self.points.describe())
        self.assertEqual(await self.async_client.collections(), self.client.collections())
        self.assertIs(await self.async_client.is_serving(), True)
        nodes = await self.async_client.nodes()
        self.assertEqual([node.address for node in nodes], [n.address for n in self.client.nodes()])

        await self.async_points.rename("renamed")
        self.assertEqual(repr(self.async_points), f"<AsyncCollection 'renamed' at {self.address}>")
        await (await self.async_client.collection("renamed")).drop()
        self.assertEqual(self.client.collections(), [])

    async def test_backup_and_restore(self):
        path = self.directory / "backup"
        self.assertEqual(await self.async_points.backup(path), 3000)
        with self.assertRaises(FileExistsError):
            await self.async_points.backup(path)
        self.assertEqual(await self.async_client.check_backup(path), self.client.check_backup(path))
        restored = await self.async_client.restore("restored", path)
        self.assert_same_frame(await restored.export(), self.points.export())
        with self.assertRaises(FileNotFoundError):
            await self.async_client.restore("other", self.directory / "missing")

    async def test_export_batches(self):
        large = await self.async_client.create("large", "edit")
        await large.upsert(["x" * 5000] * 2000)
        batches = [batch.ids async for batch in large.export_batches()]
        self.assertGreater(len(batches), 1)
        expected = [batch.ids for batch in self.client.collection("large").export_batches()]
        self.assertEqual(batches, expected)

    async def test_stem(self):
        words = await self.async_client.create("words", "morph")
        vocabulary = ["walk", "walked", "walking", "talk", "talked"]
        await words.upsert(vocabulary)
        stems = await words.stem(vocabulary)
        self.assertEqual(stems, self.client.collection("words").stem(vocabulary))
        self.assertEqual(len(stems), 5)

    async def test_concurrent_calls_get_their_own_answers(self):
        answers = await asyncio.gather(
            *(self.async_points.search(point, k=1) for point in POINTS[:500])
        )
        self.assertEqual([answer.ids for answer in answers], [[str(row)] for row in range(500)])

    async def test_warns_of_unknown_attribute(self):
        with self.assertWarnsRegex(nearwell.RequestWarning, "bucet"):
            await self.async_points.search(id=0, filter="bucet = 1")
        with self.assertWarnsRegex(nearwell.RequestWarning, "bucet"):
            await self.async_points.export(filter="bucet = 1")


@unittest.skipUnless(importlib.util.find_spec("pyarrow"), "needs pyarrow")
class ArrowTest(AsyncClientTest):
    async def test_parquet_round_trip(self):
        client = await self.connect_async()
        source, copy = await client.create("source", "l2"), await client.create("copy", "l2")
        await source.upsert(POINTS, attributes=ATTRIBUTES)
        path, blocking_path = self.directory / "async.parquet", self.directory / "blocking.parquet"
        self.assertEqual(await source.export_parquet(path, filter="bucket = 0"), 429)
        self.connect().collection("source").export_parquet(blocking_path, filter="bucket = 0")
        self.assertEqual(path.read_bytes(), blocking_path.read_bytes())
        self.assertEqual(await copy.upsert(path), 429)
        np.testing.assert_array_equal((await copy.export()).vectors, POINTS[::7])

    async def test_stream_is_stored_while_it_is_read_unless_it_is_atomic(self):
        import pyarrow as pa

        words = await (await self.connect_async()).create("words", "edit", index="scan")
        batch = pa.record_batch({"text": ["x" * 5000] * 1000})
        reports, report_counts = [], []

        def generate_batches():
            for _ in range(8):
                report_counts.append(len(reports))
                yield batch

        def create_stream():
            return pa.RecordBatchReader.from_batches(batch.schema, generate_batches())

        self.assertEqual(await words.upsert(create_stream(), progress=reports.append), 8000)
        self.assertGreater(report_counts[-1], 0)
        self.assertEqual(reports[-1], ("uploading", 8000, 0))

        reports.clear()
        await words.upsert(create_stream(), delete_filter="id = '0'", progress=reports.append)
        self.assertEqual(reports, [("uploading", 8000, 0)])

    async def test_searches_named_fields_with_table_or_column(self):
        import pyarrow as pa

        client = await self.connect_async()
        docs = await client.create("docs", fields={"name": "edit", "point": "l2"})
        table = pa.table({"name": ["a", "b"], "point": [[0.0, 1.0], [5.0, 1.0]]})
        await docs.upsert(table)
        for queries in table, table.to_reader(), table["name"], table["point"]:
            answers = await docs.search_batch(queries, k=1)
            self.assertEqual(answers.ids.tolist(), [["0"], ["1"]])


class ProgressTest(AsyncClientTest):
    async def test_upsert_reports_acknowledged_rows_on_the_calling_thread(self):
        points = self.connect().create("points", "l2")
        async_points = await (await self.connect_async()).collection("points")
        vectors, reports = np.ones((40_000, 2)), []

        def record_progress(progress):
            reports.append((*progress, threading.current_thread()))

        points.upsert(vectors, progress=record_progress)
        await async_points.upsert(vectors, progress=record_progress)
        thread = threading.current_thread()
        expected = [("uploading", done, 40_000, thread) for done in (32_768, 40_000)]
        self.assertEqual(reports, expected * 2)

    async def test_restore_reports_bytes(self):
        client, async_client = self.connect(), await self.connect_async()
        points, path = client.create("points", "l2"), self.directory / "backup"
        points.upsert(np.random.default_rng(1).normal(size=(1000, 700)))
        points.backup(path)
        reports, async_reports, size = [], [], path.stat().st_size
        client.restore("a", path, progress=reports.append)
        await async_client.restore("b", path, progress=async_reports.append)
        expected = [("uploading", done, size) for done in (0, 1 << 20, 2 << 20, size)]
        self.assertEqual((reports, async_reports), (expected, expected))

    async def test_exception_from_callback_stops_upload(self):
        client, async_client = self.connect(), await self.connect_async()
        points, path = client.create("points", "l2"), self.directory / "backup"

        def raise_after_start(progress):
            if progress.done:
                raise ZeroDivisionError

        with self.assertRaises(ZeroDivisionError) as context:
            points.upsert(np.ones((40_000, 2)), progress=raise_after_start)
        self.assertEqual(context.exception.__notes__, ["The first 32768 rows were stored."])
        self.assertEqual(points.backup(path), 32_768)
        with self.assertRaises(ZeroDivisionError):
            client.restore("restored", path, progress=raise_after_start)
        with self.assertRaises(ZeroDivisionError):
            await async_client.restore("restored", path, progress=raise_after_start)
        self.assertRaises(nearwell.NotFound, client.collection, "restored")
