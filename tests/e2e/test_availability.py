"""Tests the server under operating system limits, and the CLI against a suspended server."""

import os
import re
import resource
import signal
import socket
import time

import nearwell
from programs import ServerTest

HTTP2_PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + b"\0\0\0\4\0\0\0\0\0"


class AvailabilityTest(ServerTest):
    def open_connections(self, count):
        """Returns the sockets, and how many of them the server has accepted rather than closed."""
        hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard_limit, hard_limit))
        host, port = self.address.split(":")
        sockets = []
        accepted_count = 0
        for _ in range(count):
            connection = self.enterContext(socket.create_connection((host, int(port)), timeout=20))
            sockets.append(connection)
            try:
                connection.sendall(HTTP2_PREFACE)
                accepted_count += len(connection.recv(1))
            except ConnectionError:
                pass
        return sockets, accepted_count

    def test_refuses_excess_connections_and_recovers(self):
        self.launcher = ["prlimit", "--nofile=512:512"]
        self.restart_server()
        client = self.enterContext(nearwell.Client(self.address))
        words = client.create("words", "edit")
        for burst in range(2):
            sockets, accepted_count = self.open_connections(2000)
            self.assertTrue(100 < accepted_count < 512, accepted_count)
            # Storage still has descriptors while the connections are at their limit.
            words.upsert(["word"], ids=[burst])
            words.optimize()
            for connection in sockets:
                connection.close()
            self.wait_until_serving()
        self.assertEqual(len(self.run_cli_jsonl("export", "words")), 2)
        self.assertIn("ulimit -n", self.read_log())

    def test_raises_the_soft_descriptor_limit(self):
        self.launcher = ["prlimit", "--nofile=1024:4096"]
        self.restart_server()
        self.assertEqual(self.open_connections(1100)[1], 1100)

    def test_serves_and_restarts_with_more_segments_than_descriptors(self):
        self.launcher = ["prlimit", "--nofile=256:256"]
        self.restart_server()
        names = [f"c{index}" for index in range(400)]
        with nearwell.Client(self.address) as client:
            for name in names:
                collection = client.create(name, "edit")
                collection.upsert([name], ids=[name])
                collection.optimize()
        self.restart_server()
        with nearwell.Client(self.address) as client:
            self.assertEqual({entry.unindexed_items for entry in client.collections()}, {0})
            for name in names:
                self.assertEqual(list(client.collection(name).search("c").ids), [name])

    def test_default_thread_count_follows_the_affinity_mask(self):
        self.launcher = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
        self.restart_server()
        self.assertEqual(re.search(r"(\d+) threads", self.read_log())[1], "1")

    def freeze_server(self):
        self.server.send_signal(signal.SIGSTOP)
        self.addCleanup(self.server.send_signal, signal.SIGCONT)

    def test_timeout_ends_a_call(self):
        self.freeze_server()
        self.assertRegex(self.run_cli_error("list", "--timeout", 0.2), "(?i)deadline")

    def test_keepalive_ends_a_call_to_a_frozen_server(self):
        rows = [[index] for index in range(100_000)]
        self.run_cli("import", "p", self.write_npy("p.npy", rows), "--metric", "l2")
        with self.spawn_cli("join", "p", "--radius", 1e9, "--format", "csv") as join:
            self.addCleanup(join.kill)
            join.stdout.read(1)
            self.freeze_server()
            start = time.monotonic()
            try:
                errors = join.communicate(timeout=120)[1]
            finally:
                join.kill()
        self.assertIn("keepalive", errors)
        self.assertGreater(time.monotonic() - start, 10)
