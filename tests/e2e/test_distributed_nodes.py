"""Tests a cluster whose nodes come and go, and its use of the object store."""

import contextlib
import tempfile
import threading
import time
import unittest
from concurrent.futures import ThreadPoolExecutor

import grpc
import nearwell
import numpy as np
from distributed_cluster import Cluster, Server, start_all, wait_until

POINTS = np.random.default_rng(1).normal(size=(4000, 64)).astype(np.float32)
SHARD_COUNT, REPLICA_COUNT = 8, 2
TOKEN = "t" * 16


class NodesTest(unittest.TestCase):
    def start_cluster(self, *flags):
        """Starts three nodes with a collection, of which the last 500 items are only in the log."""
        flags = ("--lease-seconds", 2, *flags)
        self.cluster = self.enterContext(Cluster(3, flags, {"NEARWELL_TOKEN": TOKEN}))
        self.client = self.connect(self.cluster.addresses)
        self.points = self.client.create("points", "l2", shards=SHARD_COUNT, replicas=REPLICA_COUNT)
        self.points.upsert(POINTS[:-500])
        self.points.optimize()
        self.points.upsert(POINTS[-500:], ids=range(len(POINTS) - 500, len(POINTS)))
        self.wait_until_warm(node_count=3)

    def connect(self, addresses):
        return self.enterContext(nearwell.Client(addresses, token=TOKEN, timeout=60))

    def wait_until_warm(self, node_count):
        """Returns the nodes once `node_count` are serving, and have all their shards warm."""

        def get_warm_nodes():
            nodes = self.client.nodes("points")
            is_warm = len(nodes) == node_count and all(
                node.state == "serving" and node.warm_shards >= node.assigned_shards
                for node in nodes
            )
            assigned_count = is_warm and sum(node.assigned_shards for node in nodes)
            return nodes if assigned_count == SHARD_COUNT * REPLICA_COUNT else None

        return wait_until(get_warm_nodes, f"{node_count} warm nodes")

    def assert_exact_answer(self, points, row):
        expected = np.argsort(np.linalg.norm(POINTS - POINTS[row], axis=1))[:5]
        self.assertEqual(points.search(POINTS[row], k=5).ids, list(map(str, expected)))

    @contextlib.contextmanager
    def read_continuously(self):
        """Fails if any search fails or is wrong, on clients that start on random nodes."""
        stop = threading.Event()

        def search_until_stopped(points):
            search_count = 0
            while not stop.wait(0.01):
                self.assert_exact_answer(points, -1 - search_count % 600)
                search_count += 1
            return search_count

        handles = [self.connect(self.cluster.addresses).collection("points") for _ in range(4)]
        with ThreadPoolExecutor(len(handles)) as executor:
            futures = [executor.submit(search_until_stopped, points) for points in handles]
            try:
                yield
            finally:
                stop.set()
        self.assertGreater(min(future.result() for future in futures), 0)

    def find_leader(self):
        [address] = [node.address for node in self.client.nodes("points") if node.led_collections]
        return self.cluster.nodes[self.cluster.addresses.index(address)]

    def write_and_verify(self, version):
        """Repeats an idempotent write while its outcome is unknown, and reads it back."""

        def try_update():
            try:
                return self.points.update(range(50), set={"version": version})
            except nearwell.Unavailable as error:
                self.assertEqual(error.reason, "OUTCOME_UNKNOWN")
                return None

        self.assertEqual(wait_until(try_update, "a write to succeed"), 50)
        self.assertEqual(self.points.count(filter=f"version = {version}"), 50)

    def test_no_read_fails_when_the_leader_is_killed(self):
        self.start_cluster()
        self.write_and_verify(version=1)
        with self.read_continuously():
            self.find_leader().kill()
            kill_time = time.monotonic()
            self.write_and_verify(version=2)
            self.assertLess(time.monotonic() - kill_time, 10)
            self.wait_until_warm(node_count=2)

    def test_no_read_fails_when_the_leader_is_frozen(self):
        self.start_cluster()
        self.write_and_verify(version=1)
        leader = self.find_leader()
        with self.read_continuously():
            leader.freeze()
            self.write_and_verify(version=2)
            leader.resume()
            points = self.connect(leader.address).collection("points")
            self.assertEqual(points.count(filter="version = 2"), 50)

    def test_no_read_fails_during_rolling_restart(self):
        self.start_cluster()
        with self.read_continuously():
            for version, node in enumerate(self.cluster.nodes):
                self.assertEqual(node.terminate(), 0, node.read_log())
                self.write_and_verify(version)
                node.start()
                self.wait_until_warm(node_count=3)

    def test_loses_nothing_with_all_nodes_and_their_disks(self):
        self.start_cluster()
        self.write_and_verify(version=1)
        self.points.delete([100, 3999])
        expected = self.points.export()
        for node in self.cluster.nodes:
            node.kill()
        for node in self.cluster.nodes:
            node.wipe()
        start_all(self.cluster.nodes)
        actual = self.points.export()
        self.assertEqual((actual.ids, actual.attributes), (expected.ids, expected.attributes))
        np.testing.assert_array_equal(actual.vectors, expected.vectors)
        self.write_and_verify(version=2)

    def test_new_node_warms_its_shards(self):
        self.start_cluster()
        # With this many shards, the new node is all but certain to be assigned some.
        self.client.create("wide", "l2", shards=32, replicas=2).upsert(POINTS[:200])

        def has_warm_shards():
            entry = {entry.address: entry for entry in self.client.nodes()}.get(node.address)
            return entry and entry.assigned_shards and entry.warm_shards == entry.assigned_shards

        with self.read_continuously():
            node = self.cluster.add_node()
            wait_until(has_warm_shards, "the new node to warm its shards")
            nodes = self.wait_until_warm(node_count=4)
        for shard in range(SHARD_COUNT):
            self.assertGreaterEqual(sum(shard in entry.shards for entry in nodes), REPLICA_COUNT)
        self.assert_exact_answer(self.connect(node.address).collection("points"), -1)

    def test_trims_the_log_and_collects_garbage(self):
        self.start_cluster("--gc-seconds", 2)

        def wait_until_bucket_is_below(byte_count):
            wait_until(
                lambda: self.cluster.measure_bucket_bytes() < byte_count,
                f"the bucket to shrink below {byte_count} bytes",
            )

        initial_bytes = self.cluster.measure_bucket_bytes()
        self.assertGreater(initial_bytes, POINTS.nbytes)
        # Unless the log is trimmed, the bucket keeps each of these copies.
        copy_count = 2 * initial_bytes // POINTS.nbytes + 1
        for version in range(copy_count):
            self.points.upsert(POINTS, range(len(POINTS)), {"copy": [version] * len(POINTS)})
        self.points.optimize()
        wait_until_bucket_is_below(2 * initial_bytes)
        for node in self.cluster.nodes:
            node.wipe()
        start_all(self.cluster.nodes)
        self.assertEqual(self.points.count(filter=f"copy = {copy_count - 1}"), len(POINTS))
        self.assert_exact_answer(self.points, 0)
        self.points.drop()
        wait_until_bucket_is_below(POINTS.nbytes // 20)

    def test_refuses_a_wrong_advertised_address_or_data_directory(self):
        self.start_cluster()
        first, second, _ = self.cluster.nodes
        second.kill()
        for address, cause in (first.address, "another node has"), (second.address, "connect"):
            with self.assertRaisesRegex(RuntimeError, f"check --advertise.*{cause}"):
                self.cluster.add_node("--advertise", address)
        with self.assertRaisesRegex(RuntimeError, "is the cache of a node"):
            Server(second.directory).start()

    def test_drains_while_the_object_store_is_down(self):
        self.start_cluster()
        client = nearwell.Client(self.cluster.addresses[0], token=TOKEN, patience=0)
        points = self.enterContext(client).collection("points")
        self.cluster.minio.kill()
        with self.assertRaises(nearwell.Unavailable) as failure:
            points.update([0], set={"version": 1})
        self.assertIsNotNone(failure.exception.retry_delay)

        def get_states():
            return {node.state for node in client.nodes()}

        wait_until(lambda: "draining" in get_states(), "a node to drain")
        self.assert_exact_answer(points, 7)
        self.cluster.minio.start()
        wait_until(lambda: get_states() == {"serving"}, "all nodes to serve")
        self.write_and_verify(version=2)

    def test_scoped_token_sees_only_the_counts_of_its_collections(self):
        scoped_token = "s" * 16
        token_file = self.enterContext(tempfile.NamedTemporaryFile("w"))
        print(scoped_token, "points", file=token_file, flush=True)
        self.start_cluster("--read-token-file", token_file.name)
        client = self.enterContext(nearwell.Client(self.cluster.addresses, token=scoped_token))
        self.assertEqual(
            [(node.state, node.assigned_shards, node.led_collections) for node in client.nodes()],
            [("serving", None, None)] * 3,
        )
        assigned_count = sum(node.assigned_shards for node in client.nodes("points"))
        self.assertEqual(assigned_count, SHARD_COUNT * REPLICA_COUNT)

    def test_internal_service_refuses_clients(self):
        self.start_cluster()
        options = [("grpc.enable_http_proxy", 0)]
        channel = self.enterContext(grpc.insecure_channel(self.cluster.addresses[0], options))
        for metadata in (), (("authorization", f"Bearer {TOKEN}"),):
            with self.assertRaises(grpc.RpcError) as context:
                channel.unary_unary("/nearwell.peer.v1.Peer/ReadShards")(b"", 10, metadata)
            self.assertIn(
                context.exception.code(),
                (grpc.StatusCode.UNAUTHENTICATED, grpc.StatusCode.PERMISSION_DENIED),
            )

    def test_idle_cluster_makes_no_s3_requests(self):
        self.start_cluster()
        self.points.optimize()

        def count_requests():
            return sum(
                node.read_metric("nearwell_s3_requests_total") for node in self.cluster.nodes
            )

        def is_idle_for(seconds):
            request_count = count_requests()
            time.sleep(seconds)
            return count_requests() == request_count

        self.assertGreater(count_requests(), 0)
        wait_until(lambda: is_idle_for(1), "the replicas to finish their downloads", timeout=20)
        self.assertTrue(is_idle_for(5))
