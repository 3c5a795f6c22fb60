"""Tests both clients' failover between plain servers that hold the same data."""

import os
import subprocess
import sys
import tempfile
import textwrap
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from subprocess import PIPE

import nearwell
import numpy as np
from distributed_cluster import Server, start_all
from programs import BIN

POINTS = np.random.default_rng(1).normal(size=(20_000, 32)).astype(np.float32)


class FailoverTest(unittest.TestCase):
    def setUp(self):
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.servers = [Server(self.directory / name) for name in ("a", "b", "c")]
        for server in self.servers:
            self.addCleanup(server.kill)
        start_all(self.servers)
        self.addresses = [server.address for server in self.servers]
        for server in self.servers:
            with nearwell.Client(server.address) as client:
                client.create("points", "l2", index="scan").upsert(POINTS)
                client.create("identity", "edit").upsert(["x"], ids=[server.address])

    def connect(self, **settings):
        return self.enterContext(nearwell.Client(self.addresses, **settings))

    def identify_server(self, client):
        """Returns the server that `client` uses."""
        [address] = client.collection("identity").export().ids
        return self.servers[self.addresses.index(address)]

    def spawn_cli(self, *arguments, **streams):
        process = subprocess.Popen(
            [BIN / "nearwell", *map(str, arguments)],
            env=os.environ | {"NEARWELL_SERVER": ",".join(self.addresses)},
            text=True,
            **{"stdout": PIPE, "stderr": PIPE} | streams,
        )
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def run_cli(self, *arguments):
        process = self.spawn_cli(*arguments)
        output, errors = process.communicate(timeout=60)
        self.assertEqual(process.returncode, 0, errors)
        return output

    def find_connected_server(self, process):
        sockets = subprocess.check_output(["ss", "-Htnp", "state", "established"], text=True)
        [line] = [line for line in sockets.splitlines() if f"pid={process.pid}," in line]
        port = line.split()[3].rpartition(":")[2]
        return self.servers[self.addresses.index(f"127.0.0.1:{port}")]

    def test_spreads_clients_over_addresses(self):
        addresses = ", ".join(self.addresses)
        clients = [self.enterContext(nearwell.Client(addresses)) for _ in range(50)]
        self.assertEqual(set(map(self.identify_server, clients)), set(self.servers))
        self.assertEqual(len({self.run_cli("export", "identity") for _ in range(50)}), 3)

    def test_reads_and_unsent_writes_survive_rolling_restart(self):
        client = self.connect(patience=0)
        points = client.collection("points")
        for step in range(4):
            server = self.identify_server(client)
            server.kill()
            if step % 2:
                self.assertEqual(points.search(POINTS[5], k=1).ids, ["5"])
            self.assertEqual(points.upsert(POINTS[:1] + 9, ids=["new"]), 1)
            self.assertIsNot(self.identify_server(client), server)
            self.run_cli("update", "points", step, "--set", "a=1")
            server.start()

    def test_reports_that_nothing_was_sent_and_recovers(self):
        points = self.connect().collection("points")
        for server in self.servers:
            server.kill()
        with self.assertRaisesRegex(nearwell.Unavailable, "was not sent") as context:
            points.delete([1])
        self.assertIsNone(context.exception.reason)
        errors = self.spawn_cli("delete", "points", 1).communicate()[1]
        for expected in "was not sent", *self.addresses:
            self.assertIn(expected, errors)
        self.servers[0].start()
        self.assertEqual(points.delete([1]), 1)

    def test_python_batch_resumes_after_kill(self):
        client = self.connect()
        points = client.collection("points")
        ids = [*range(len(POINTS))] * 2
        start_time = time.monotonic()
        expected = points.search_batch(ids=ids, k=3)
        duration = time.monotonic() - start_time
        executor = self.enterContext(ThreadPoolExecutor(1))

        def search_and_kill(query_ids):
            server = self.identify_server(client)
            future = executor.submit(points.search_batch, ids=query_ids, k=3)
            time.sleep(duration / 4)
            server.kill()
            self.assertFalse(future.done())
            return future

        np.testing.assert_array_equal(search_and_kill(ids).result().ids, expected.ids)
        error = search_and_kill([*ids, "missing"]).exception()
        self.assertEqual((error.reason, error.index), ("ITEM_NOT_FOUND", len(ids)))

    def test_command_batch_resumes_after_kill_and_freeze(self):
        queries = self.directory / "queries.jsonl"
        ids = [*range(len(POINTS)), "missing"]
        queries.write_text("".join(f'{{"id": "{item_id}"}}\n' for item_id in ids))
        arguments = ("search", "points", "--queries", queries, "-k", 100, "--format", "csv")
        expected_output, expected_errors = self.spawn_cli(*arguments).communicate()
        self.assertIn(f"line {len(ids)}", expected_errors)

        # The command blocks on its output, and so cannot finish before the faults.
        search = self.spawn_cli(*arguments)
        output = search.stdout.read(100_000)
        self.find_connected_server(search).kill()
        output += search.stdout.read(len(expected_output) // 2)
        self.find_connected_server(search).freeze()
        output += search.stdout.read()
        self.assertEqual(search.stderr.read(), expected_errors)
        self.assertTrue(output == expected_output, "the answers differ")

    def test_export_that_has_begun_fails_instead_of_repeating_items(self):
        for server in self.servers:
            with nearwell.Client(server.address) as client:
                client.create("large", "edit").upsert(["x" * 5000] * 8000)
        client = self.connect()
        server = self.identify_server(client)
        batches = client.collection("large").export_batches()
        next(batches)
        server.kill()
        self.assertRaises(nearwell.Unavailable, list, batches)

        export = self.spawn_cli("export", "large")
        export.stdout.readline()
        self.find_connected_server(export).kill()
        self.assertLess(len(export.stdout.readlines()), 7999)
        self.assertEqual(export.wait(), 1)

    def test_leaves_frozen_servers_within_seconds(self):
        client = self.connect()
        points = client.collection("points")
        server = self.identify_server(client)
        server.freeze()
        next(other for other in self.servers if other is not server).freeze()
        start_time = time.monotonic()
        command = self.spawn_cli("delete", "points", 7)
        self.assertEqual(points.search(POINTS[5], k=1).ids, ["5"])
        self.assertEqual(command.communicate(), ("Deleted 1 of 1 item.\n", ""))
        self.assertLess(time.monotonic() - start_time, 15)

    def test_forked_child_fails_over_on_its_own_connection(self):
        pids = {server.address: server.pid for server in self.servers}
        program = f"""
            import os, signal, nearwell
            identity = nearwell.Client({self.addresses}).collection("identity")
            [address] = identity.export().ids
            if os.fork() == 0:
                os.kill({pids}[address], signal.SIGKILL)
                print(identity.export().ids != [address], flush=True)
                os._exit(0)
            os.wait()
            print(identity.export().ids != [address])
        """
        command = [sys.executable, "-B", "-c", textwrap.dedent(program)]
        self.assertEqual(subprocess.check_output(command, text=True, timeout=60), "True\nTrue\n")
