"""Runs the Python client of the release in NEARWELL_RELEASE_FIXTURE against today's server."""

import importlib
import os
import shutil
import signal
import sys
import tempfile
import threading
import time
import unittest
from pathlib import Path

import numpy as np
import pandas as pd
from programs import ServerTest

nearwell = None  # setUpModule imports the released package.


def setUpModule():
    global nearwell
    directory = unittest.enterModuleContext(tempfile.TemporaryDirectory())
    archive_path = Path(os.environ["NEARWELL_RELEASE_FIXTURE"], "python-client.tar.xz")
    shutil.unpack_archive(archive_path, directory)
    sys.path.insert(0, directory)
    nearwell = importlib.import_module("nearwell")
    if not Path(nearwell.__file__).is_relative_to(directory):
        raise RuntimeError(f"{nearwell.__file__} is already imported; run this module by itself")


class ReleasedClientTest(ServerTest):
    def connect(self, **settings):
        return self.enterContext(nearwell.Client(self.address, **settings))

    def test_creates_describes_lists_and_drops_collections(self):
        client = self.connect()
        self.assertTrue(client.is_serving())
        client.create("words", "edit", index="signature", options={"fold_case": True})
        client.create("weights", "mahalanobis", weights=[4, 1])
        client.create("weights", "mahalanobis", weights=[4, 1], exist_ok=True)
        client.create("covariance", "mahalanobis", covariance=[[4, 0], [0, 1]])
        for name, expected_distance in ("weights", 4), ("covariance", 1):
            points = client.collection(name)
            points.upsert([[2, 0]])
            self.assertEqual(points.search([0, 0]).distances.tolist(), [expected_distance])
            points.drop()
        [entry] = client.collections()
        self.assertEqual(
            (entry.collection, entry.metric, entry.index, entry.options, entry.object_field),
            ("words", "edit", "signature", {"fold_case": "true"}, "text"),
        )

    def test_vector_searches_match_brute_force(self):
        vectors = np.random.default_rng(1).standard_normal((4000, 300), np.float32)
        points = self.connect().create("points", "l2", index="list_of_clusters")
        self.assertEqual(points.upsert(vectors, attributes={"odd": np.arange(4000) % 2}), 4000)
        stages = []
        points.optimize(new_items_only=True, progress=stages.append)
        self.assertEqual(stages[-1].stage, "done")

        distances = np.linalg.norm(vectors.astype(np.float64) - vectors[7], axis=1)
        order = np.argsort(distances)
        # The vectors of all hits take several replies.
        options = {"radius": 1e9, "with_vectors": True}
        for answer in (
            points.search(vectors[7], **options),
            points.search(id=7, **options),
            points.search_batch(vectors[6:8], **options)[1],
            points.search_batch(ids=[7], **options)[0],
        ):
            self.assertEqual((answer.ids, answer.exact), (list(map(str, order)), True))
            np.testing.assert_allclose(answer.distances, distances[order], rtol=1e-12)
            np.testing.assert_array_equal(answer.vectors, vectors[order])
        even = points.search(id=7, k=3, filter=f"odd = {nearwell.literal(0)}")
        self.assertEqual(even.ids, list(map(str, order[order % 2 == 0][:3])))

        quota_answer = points.search(id=7, quota=200, ranking="distance", explain=True)
        self.assertEqual((quota_answer.exact, quota_answer.explanation["items"]), (False, 4000))
        self.assertLessEqual(quota_answer.stats.examined, 200)
        self.assertGreaterEqual(quota_answer.certain_radius, 0)
        np.testing.assert_array_equal(points.export().vectors, vectors)
        batch_sizes = list(map(len, points.export_batches()))
        self.assertEqual((sum(batch_sizes), len(batch_sizes) > 1), (4000, True))

    def test_writes_reads_and_backs_up_items(self):
        client = self.connect()
        words = client.create("words", "edit")
        frame = pd.DataFrame({"id": ["a", "b"], "text": ["cat", "cot"], "tags": [["x"], []]})
        words.upsert(frame)
        pd.testing.assert_frame_equal(words.export().to_pandas(), frame)
        self.assertEqual(words.upsert(["dog"], id_prefix="p"), 1)
        self.assertEqual(words.upsert(["dog"], id_prefix="p"), 0)
        self.assertEqual(words.upsert(["cow"], id_prefix="p", replace=True), 1)
        self.assertEqual(words.delete(["b", "missing"]), 1)
        self.assertEqual(words.get(["p0", "b", "a"]).texts, ["cow", "cat"])
        words.optimize()
        description = words.describe(distances=True, recall=True)
        self.assertEqual((description.items, description.distances["mean"]), (2, 2))
        self.assertEqual(description.quota_trials[-1]["recall"], 1)

        path = self.directory / "words.backup"
        self.assertEqual((words.backup(path), client.check_backup(path)), (2, 2))
        self.assertEqual(list(client.restore("copy", path).export()), list(words.export()))

        fingerprints = client.create("fingerprints", "hamming")
        fingerprints.upsert(["0100", b"\x03\x00", np.arange(16) < 9])
        self.assertEqual(fingerprints.export().bits, ["0100", "0300", "ff01"])
        self.assertEqual(fingerprints.search("0000").distances.tolist(), [1, 2, 9])

    def test_joins_clusters_and_stems(self):
        client = self.connect()
        words = client.create("words", "edit")
        words.upsert(["cat", "cot", "zebra"], ["a", "b", "c"], {"n": [1, 2, 3]})
        other = client.create("other", "edit")
        other.upsert(["cut"], attributes={"n": [1]})
        self.assertEqual(list(words.join(radius=1)), [("a", "b", 1)])
        pairs = other.join(words, k=1, filter="n = 1", other_filter="n > 1")
        self.assertEqual(pairs.to_pandas().values.tolist(), [["0", "b", 1, "cut", "cot"]])

        clustering = words.cluster(radius=1, min_size=2)
        self.assertEqual(
            sorted(zip(clustering.ids, clustering.clusters, clustering.outliers, strict=True)),
            [("a", 0, False), ("b", 0, False), ("c", 1, True)],
        )
        self.assertEqual(clustering.summary["levels"][-1]["clusters"], 1)
        self.assertEqual(sorted(words.cluster(k=1, of_id="a").ids), ["a", "b"])
        self.assertEqual(words.cluster(radius=1, of="cut", filter="n > 1").ids, ["b"])

        vocabulary = client.create("vocabulary", "morph")
        vocabulary.upsert(["walk", "walked", "walking", "zebra"])
        self.assertEqual(vocabulary.stem(["walked", "zebra"], radius=0.7), ["walk", "zebra"])

    def test_errors_have_documented_types_and_name_the_row(self):
        client = self.connect()
        points = client.create("points", "l2")
        points.upsert([[1, 2]])
        invalid_vectors = np.ones((40_000, 2))
        invalid_vectors[35_000] = np.nan
        documents = client.create("documents", "tfidf")
        corrupt_path = self.directory / "corrupt.backup"
        points.backup(corrupt_path)
        corrupt_path.write_bytes(corrupt_path.read_bytes()[:-1] + b"corrupt")
        for error_type, message, call in [
            (nearwell.NotFound, "missing", lambda: client.collection("missing")),
            (nearwell.NotFound, "missing", lambda: points.search(id="missing")),
            (nearwell.AlreadyExists, "points", lambda: client.create("points", "l1")),
            (nearwell.AlreadyExists, "^row 0.*replace=True", lambda: points.upsert([[3, 4]])),
            (
                nearwell.InvalidArgument,
                "^row 35000.*first 32768 rows",
                lambda: points.upsert(invalid_vectors, id_prefix="x"),
            ),
            (nearwell.InvalidArgument, r"queries\[0\]", lambda: points.search_batch([[1, 2, 3]])),
            (nearwell.InvalidArgument, "filter", lambda: points.search([1, 2], filter="a =")),
            (nearwell.ResourceExhausted, "larger", lambda: documents.upsert(["x" * (65 << 20)])),
            (nearwell.InvalidArgument, "backup", lambda: client.check_backup(corrupt_path)),
        ]:
            with self.subTest(message):
                with self.assertRaisesRegex(error_type, message) as context:
                    call()
                self.assertIs(type(context.exception), error_type)

    def test_tls_and_tokens(self):
        for name, issuer in ("ca", None), ("server", "ca"), ("client", "ca"):
            self.create_certificate(name, issuer)
        flags = "--tls-cert", "server.pem", "--tls-key", "server.key", "--tls-client-ca", "ca.pem"
        self.restart_server(*flags, NEARWELL_TOKEN="w" * 16, NEARWELL_READ_TOKEN="r" * 16)
        files = {"tls_ca": "ca.pem", "client_cert": "client.pem", "client_key": "client.key"}
        tls = {argument: self.directory / name for argument, name in files.items()}
        self.connect(token="w" * 16, **tls).create("words", "edit").upsert(["a"])
        self.assertRaises(nearwell.Unauthenticated, self.connect(**tls).collections)
        words = self.connect(token="r" * 16, **tls).collection("words")
        self.assertEqual(words.search("a").ids, ["0"])
        self.assertRaises(nearwell.PermissionDenied, words.delete, "0")

    def test_times_out_and_reconnects(self):
        words = self.connect().create("words", "edit")
        words.upsert(["a"])
        self.server.send_signal(signal.SIGSTOP)
        self.addCleanup(self.server.send_signal, signal.SIGCONT)
        os.waitid(os.P_PID, self.server.pid, os.WSTOPPED)
        self.assertRaises(nearwell.DeadlineExceeded, self.connect(timeout=0.2).collections)
        self.server.kill()
        self.server.wait()
        self.assertRaises(nearwell.Unavailable, words.upsert, ["b"], ["b"])
        self.start_server(listen=self.address)
        self.assertEqual(words.search("b").texts, ["a"])

    def test_retries_while_server_is_busy(self):
        self.restart_server("--max-calls", 1)
        words = self.connect().create("words", "edit")
        words.upsert(["x" * 5000] * 5000)
        open_export = words.export_batches()
        next(open_export)
        self.assertRaises(nearwell.Busy, self.connect(patience=0).collections)
        start_time = time.monotonic()
        threading.Timer(0.3, open_export.close).start()
        self.assertEqual(words.upsert(["late"], ["late"]), 1)
        self.assertGreater(time.monotonic() - start_time, 0.3)
