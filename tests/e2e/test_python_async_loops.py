"""Tests how the clients behave under cancellation, with several event loops, and after a fork."""

import asyncio
import gc
import queue
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import nearwell
from nearwell._api import create_message
from python_client import ClientTest


class StalledServer(grpc.GenericRpcHandler):
    """Answers only GetCollection. `events` gets "started" and "ended" for each other call."""

    def __init__(self):
        self.events = queue.Queue()

    def service(self, handler_call_details):
        def generate_replies(requests, context):
            if handler_call_details.method.endswith("/GetCollection"):
                yield create_message("Collection", object_field="text").SerializeToString()
                return
            has_ended = threading.Event()
            context.add_callback(has_ended.set)
            self.events.put("started")
            has_ended.wait()
            self.events.put("ended")

        return grpc.stream_stream_rpc_method_handler(generate_replies)


class CancellationTest(ClientTest):
    def setUp(self):
        super().setUp()
        self.handler = StalledServer()
        server = grpc.server(self.enterContext(ThreadPoolExecutor(2)), [self.handler])
        self.address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
        server.start()
        self.addCleanup(server.stop, None)
        self.output_directory = self.directory / "output"
        self.output_directory.mkdir()
        self.calls = {
            "unary": lambda words: words.search("a"),
            "upload": lambda words: words.upsert(["a"] * 40_000),
            "server stream": lambda words: words.export(),
            "iterator": lambda words: anext(words.export_batches()),
            "bidirectional": lambda words: words.search_batch(["a"]),
            "file": lambda words: words.backup(self.output_directory / "backup"),
        }

    async def expect_event(self, expected):
        self.assertEqual(await asyncio.to_thread(self.handler.events.get, timeout=20), expected)

    async def start_call(self, client, call):
        task = asyncio.ensure_future(call(await client.collection("words")))
        await self.expect_event("started")
        return task

    def test_cancelling_task_cancels_call(self):
        async def cancel_call(call):
            async with nearwell.AsyncClient(self.address) as client:
                task = await self.start_call(client, call)
                task.cancel()
                await self.expect_event("ended")
                await asyncio.wait([task])
                self.assertTrue(task.cancelled())

        for name, call in self.calls.items():
            with self.subTest(name), self.assertNoLogs("asyncio"):
                asyncio.run(cancel_call(call))
        self.assertEqual(list(self.output_directory.iterdir()), [])

    def test_close_fails_calls_without_cancelling_their_tasks(self):
        async def close_during_call(call, is_other_loop):
            client = nearwell.AsyncClient(self.address)
            task = await self.start_call(client, call)
            closing = client.close()
            await (asyncio.to_thread(asyncio.run, closing) if is_other_loop else closing)
            await self.expect_event("ended")
            with self.assertRaisesRegex(nearwell.Error, "Channel closed"):
                await task
            with self.assertRaisesRegex(ValueError, "the client is closed"):
                await client.collections()

        for name, call in self.calls.items():
            for is_other_loop in False, True:
                with self.subTest(name, is_other_loop=is_other_loop):
                    asyncio.run(close_during_call(call, is_other_loop))


class EventLoopTest(ClientTest):
    def setUp(self):
        super().setUp()
        with nearwell.Client(self.address) as client:
            client.create("words", "edit").upsert(["a", "b"], ["a", "b"])

    def wait_for_connection_count(self, expected):
        command = ["ss", "-Htn", "state", "established", "dst", self.address]
        deadline = time.monotonic() + 10
        while (count := len(subprocess.check_output(command).splitlines())) != expected:
            self.assertLess(time.monotonic(), deadline, f"there are {count} connections")
            gc.collect()  # In grpcio 1.51, a finished call holds its connection until then.

    def test_successive_and_concurrent_loops_share_client(self):
        # With several addresses, each loop has a connection of its own, which a leak would show.
        client = nearwell.AsyncClient([self.address, f"ipv4:{self.address}"])
        words = asyncio.run(client.collection("words"))

        async def search_words():
            answers = await asyncio.gather(*(words.search("b", k=1) for _ in range(10)))
            answers += await words.search_batch(["b"], k=1)
            return {answer.ids[0] for answer in answers}

        with self.assertNoLogs("asyncio"), ThreadPoolExecutor(4) as executor:
            results = list(executor.map(lambda _: asyncio.run(search_words()), range(40)))
        self.assertEqual(results, [{"b"}] * 40)
        self.assertEqual(asyncio.run(search_words()), {"b"})
        self.wait_for_connection_count(1)
        asyncio.run(client.close())
        self.wait_for_connection_count(0)

    def test_large_input_is_read_outside_the_loop(self):
        threads = set()

        def generate_values(count):
            for value in range(count):
                threads.add(threading.current_thread())
                yield str(value)

        async def make_calls():
            async with nearwell.AsyncClient(self.address) as client:
                words = await client.collection("words")
                self.assertEqual(await words.upsert(generate_values(500)), 500)
                self.assertEqual(len(await words.search_batch(generate_values(500))), 500)
                self.assertEqual(len(await words.get(generate_values(500))), 500)
                self.assertEqual(await words.delete(generate_values(500)), 500)

        asyncio.run(make_calls())
        self.assertNotIn(threading.current_thread(), threads)

    def test_blocking_export_outlives_the_loop_that_started_it(self):
        large = self.connect().create("large", "edit")
        large.upsert(["x" * 5000] * 2000)
        batches = large.export_batches()

        async def read_first_batch():
            return len(next(batches))

        first_count = asyncio.run(read_first_batch())
        self.assertLess(first_count, 2000)
        self.assertEqual(first_count + sum(map(len, batches)), 2000)

    def test_fork_works_before_first_call_and_raises_after_it(self):
        output = self.run_program("""
            import asyncio, os, signal, sys, nearwell

            client = nearwell.AsyncClient()

            def count_collections():
                try:
                    print(len(asyncio.run(client.collections())), flush=True)
                except nearwell.Error as error:
                    print("spawn" if '"spawn"' in str(error) else error, flush=True)

            for _ in range(2):
                if os.fork() == 0:
                    signal.alarm(20)
                    count_collections()
                    sys.exit()
                assert os.wait()[1] == 0
                count_collections()
        """)
        self.assertEqual(output.split(), ["1", "1", "spawn", "1"])
