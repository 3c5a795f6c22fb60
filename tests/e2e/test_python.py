"""Tests each call of the Python client against a real server."""

import datetime
import threading
import time
from unittest import mock

import nearwell
import numpy as np
import pandas as pd
from programs import BIN, ROOT
from python_client import ClientTest


class PythonTest(ClientTest):
    def test_packaged_descriptors_match_proto_files(self):
        self.assertTrue(
            (ROOT / "client/python/nearwell/api.binpb").read_bytes()
            == (BIN.parent / "proto/api.binpb").read_bytes(),
            "regenerate api.binpb with: cmake --build build --target python-api",
        )

    def test_columnar_answers_span_messages_and_keep_sparse_attributes(self):
        count = 9000
        ids = [f"{number:0500}" for number in range(count)]
        attributes = [{"n": number} if number % 7 == 0 else {} for number in range(count)]
        points = self.connect().create("p", "l2")
        points.upsert(np.arange(count)[:, None], ids, attributes)
        answers = points.search_batch([[0], [0]], radius=count)
        for answer in points.search([0], radius=count), answers[1]:
            self.assertEqual((answer.ids, answer.attributes), (ids, attributes))
            np.testing.assert_array_equal(answer.distances, np.arange(count))
            answer.ids.reverse()
            self.assertEqual((answer[-1].id, answer[-1].distance), (ids[-1], count - 1))
        self.assertEqual(answers.ids.tolist(), [ids, ids])
        self.assertEqual(answers.to_pandas()["n"].count(), 2 * len(range(0, count, 7)))

    def test_items_of_many_replies_keep_vectors_with_their_attributes(self):
        vectors = np.random.default_rng(2).standard_normal((700, 300), np.float32)
        points = self.connect().create("p", "l2")
        points.upsert(vectors, attributes=[{"n": row} for row in range(700)])
        rows = [*range(699, 0, -2), 5, 5]
        for items, expected_rows in (points.export(), range(700)), (points.get([*rows, "x"]), rows):
            np.testing.assert_array_equal(items.vectors, vectors[expected_rows])
            self.assertEqual(items.ids, list(map(str, expected_rows)))
            for item in items[-1], *items[::-50]:
                np.testing.assert_array_equal(item.vector, vectors[int(item.attributes["n"])])
        self.assertEqual(len(points.get("x").vectors), 0)

    def test_invalid_text_or_id_is_reported_with_its_row(self):
        words = self.connect().create("w", "edit")
        valid = [f"é{row}" for row in range(300)]
        for invalid, message in (None, "expected a string"), ("\ud800", "not valid Unicode"):
            for arguments in ([*valid, invalid],), ([*valid, "a"], [*valid, invalid]):
                with self.assertRaisesRegex(nearwell.InvalidArgument, f" 300 is .*{message}"):
                    words.upsert(*arguments)

    def test_vector_searches_match_brute_force(self):
        rng = np.random.default_rng(1)
        items, queries = np.split(rng.standard_normal((9100, 300), np.float32), [8000])
        points = self.connect().create("p", "l2")
        self.assertEqual(points.upsert(np.asfortranarray(items, np.float64)), 8000)
        stages = []
        points.optimize(progress=stages.append)
        self.assertEqual(stages[-1].stage, "done")
        answers = points.search_batch(queries, k=3)
        for row in (0, 1023, 1024, 1099):
            distances = np.linalg.norm(items.astype(np.float64) - queries[row], axis=1)
            nearest = np.argsort(distances)[:3]
            self.assertEqual(answers.ids[row].tolist(), list(map(str, nearest)))
            np.testing.assert_allclose(answers.distances[row], distances[nearest], rtol=1e-12)
            self.assertEqual(points.search(queries[row], k=3).ids, answers[row].ids)
        np.testing.assert_array_equal(points.export().vectors, items)
        np.testing.assert_array_equal(points.get([5, "none", np.int64(2)]).vectors, items[[5, 2]])

        # Each of these answers spans several reply messages.
        all_hits_options = {"radius": 1e9, "with_vectors": True}
        for answer in (
            points.search(id=7, **all_hits_options),
            *points.search_batch(ids=[7, 8], **all_hits_options),
        ):
            self.assertEqual(len(answer), 8000)
            np.testing.assert_array_equal(answer.vectors, items[list(map(int, answer.ids))])
        quota_answer = points.search(queries[0], quota=200, explain=True)
        self.assertEqual((quota_answer.exact, quota_answer.explanation["items"]), (False, 8000))
        self.assertLessEqual(quota_answer.stats.examined, 200)

    def test_frames_round_trip(self):
        frame = pd.DataFrame(
            {
                "ID": [9007199254740993, 7],
                "Name": ['say "hi" \\', "naïve"],
                "big": [2**53 + 1, 3],
                "gap": [np.nan, 1.5],
                "tags": [["a", {"b": None}], []],
                "when": [datetime.datetime(2020, 1, 2), pd.NaT],
                "distance": [True, False],
            }
        )
        client = self.connect()
        words = client.create("words", "edit", options={"fold_accents": True})
        words.upsert(frame, column="name")
        self.assertEqual(
            words.get("9007199254740993").attributes,
            [
                {
                    "big": "9007199254740993",
                    "distance": True,
                    "tags": ["a", {"b": None}],
                    "when": "2020-01-02T00:00:00",
                }
            ],
        )
        hit_frame = words.search("naive", radius=0).to_pandas()
        self.assertEqual(
            hit_frame.to_dict("records"),
            [
                {"id": "7", "distance": 0, "text": "naïve", "big": 3}
                | {"attributes.distance": False, "gap": 1.5, "tags": []}
            ],
        )
        copy = client.create("copy", "edit")
        copy.upsert(words.export().to_pandas())
        self.assertEqual(list(copy.export()), list(words.export()))

        padded_answers = words.search_batch(["naive", "zzz"], radius=1)
        self.assertEqual(
            (padded_answers.ids.tolist(), padded_answers.distances.tolist()),
            ([["7"], [None]], [[0], [np.inf]]),
        )
        self.assertEqual(padded_answers.to_pandas()["query"].tolist(), [0])

        filter_injection = 'x" OR a != "\\'
        words.upsert(["p", "q"], ["p", "q"], {"a": [filter_injection, "y"]})
        self.assertEqual(
            words.search("", filter=f"a = {nearwell.literal(filter_injection)}").ids, ["p"]
        )

        points = client.create("p", "mahalanobis", weights=np.array([4, 1]))
        points.upsert(pd.DataFrame({"x": [1, 5], "y": [0, 0], "n": [1, 2]}), column=["x", "y"])
        self.assertEqual(
            [(hit.distance, hit.attributes) for hit in points.search([0, 0], k=1)], [(2, {"n": 1})]
        )

    def test_accepts_fingerprints_as_hex_bytes_or_booleans(self):
        fingerprints = self.connect().create("f", "hamming")
        fingerprints.upsert(["0100", b"\x03\x00", np.arange(16) < 9])
        self.assertEqual(fingerprints.export().bits, ["0100", "0300", "ff01"])
        self.assertEqual(fingerprints.search(bytes(2)).distances.tolist(), [1, 2, 9])

    def test_joins_clusters_and_stems(self):
        client = self.connect()
        words = client.create("words", "edit")
        words.upsert(["cat", "cot", "zebra"], ids=["a", "b", "c"])
        self.assertEqual(list(words.join(radius=1)), [("a", "b", 1)])
        other = client.create("o", "edit")
        other.upsert(["zebras"])
        self.assertEqual(
            other.join(words, k=1).to_pandas().values.tolist(), [["0", "c", 1, "zebras", "zebra"]]
        )
        clusters = words.cluster(radius=1)
        self.assertEqual(
            dict(zip(clusters.texts, clusters.outliers, strict=True)),
            {"cat": False, "cot": False, "zebra": True},
        )
        self.assertEqual(clusters.summary["levels"][-1]["clusters"], 1)
        self.assertEqual(sorted(words.cluster(radius=1, of_id="a").to_pandas()["id"]), ["a", "b"])
        vocabulary = client.create("m", "morph")
        vocabulary.upsert(["walk", "walked", "walking", "zebra"])
        self.assertEqual(vocabulary.stem(["walked", "zebra"], radius=0.7), ["walk", "zebra"])

    def test_backup_restore_list_delete_and_drop(self):
        client = self.connect()
        words = client.create("words", "edit")
        words.upsert(["a", "b", "c"])
        self.assertEqual(words.delete(["1", "none"]), 1)
        path = self.directory / "w.backup"
        self.assertEqual((words.backup(path), client.check_backup(path)), (2, 2))
        self.assertRaises(FileExistsError, words.backup, path)
        self.assertEqual(client.restore("copy", path).export().texts, ["a", "c"])
        self.assertRaises(FileNotFoundError, client.restore, "x", self.directory / "none")
        path.write_bytes(path.read_bytes()[:-1])
        self.assertRaises(nearwell.Error, client.restore, "x", path)
        words.drop()
        self.assertEqual(
            [(entry.collection, entry.metric, entry.items) for entry in client.collections()],
            [("copy", "edit", 2)],
        )
        self.assertEqual(client.collection("copy").describe(distances=True).distances["mean"], 1)
        self.assertTrue(client.is_serving())

    def test_invalid_calls_raise_descriptive_errors(self):
        client = self.connect()
        points = client.create("p", "l2")
        points.upsert([[1, 2]])
        client.create("p", "l2", exist_ok=True)
        invalid_vectors = np.ones((40_000, 2))
        invalid_vectors[35_000] = np.nan
        for error_type, message, call in [
            (nearwell.NotFound, "no collection", lambda: client.collection("none")),
            (
                nearwell.AlreadyExists,
                "different settings",
                lambda: client.create("p", "l1", exist_ok=True),
            ),
            (nearwell.AlreadyExists, "row 0.*replace=True", lambda: points.upsert([[3, 4]])),
            (nearwell.InvalidArgument, "expected one of l2", lambda: client.create("q", "euclid")),
            (
                nearwell.InvalidArgument,
                "row 35000.*first 32768 rows",
                lambda: points.upsert(invalid_vectors, id_prefix="x"),
            ),
            (
                nearwell.InvalidArgument,
                "'a' is given 2 times",
                lambda: points.upsert([[1, 1], [2, 2]], ["a", "a"]),
            ),
            (
                nearwell.InvalidArgument,
                "1 ids for 2 rows",
                lambda: points.upsert([[1, 1], [2, 2]], "ab"),
            ),
            (nearwell.InvalidArgument, "id 0 is 1.0", lambda: points.get([1.0])),
            (
                nearwell.InvalidArgument,
                "no order",
                lambda: points.upsert([[1, 1], [2, 2]], {"a", "b"}),
            ),
            (
                nearwell.InvalidArgument,
                "indexes differ",
                lambda: points.upsert(pd.Series([[1, 1]]), pd.Series(["a"], [7])),
            ),
            (
                nearwell.InvalidArgument,
                "masked",
                lambda: points.upsert(np.ma.masked_equal([[1, 2]], 2)),
            ),
            (nearwell.InvalidArgument, "shape", lambda: points.upsert([1, 2])),
            (nearwell.InvalidArgument, "takes vectors", lambda: points.search("text")),
            (nearwell.InvalidArgument, "k is -1", lambda: points.search([1, 2], k=-1)),
            (nearwell.InvalidArgument, "dimension 3", lambda: points.search_batch([[1, 2, 3]])),
            (TypeError, "radius", lambda: points.search([1, 2], raduis=1)),
        ]:
            with self.subTest(message), self.assertRaisesRegex(error_type, message):
                call()

    def test_tls_and_tokens(self):
        for name, issuer in ("ca", None), ("server", "ca"), ("client", "ca"):
            self.create_certificate(name, issuer)
        tls_flags = (
            "--tls-cert",
            "server.pem",
            "--tls-key",
            "server.key",
            "--tls-client-ca",
            "ca.pem",
        )
        self.restart_server(*tls_flags, NEARWELL_TOKEN="w" * 16, NEARWELL_READ_TOKEN="r" * 16)
        files = {"tls_ca": "ca.pem", "client_cert": "client.pem", "client_key": "client.key"}
        tls_settings = {name: self.directory / file for name, file in files.items()}
        with mock.patch.dict("os.environ", NEARWELL_TOKEN="w" * 16):
            self.connect(**tls_settings).create("words", "edit")
        self.assertRaises(nearwell.Unauthenticated, self.connect(**tls_settings).collections)
        words = self.connect(token="r" * 16, **tls_settings).collection("words")
        self.assertRaises(nearwell.PermissionDenied, words.upsert, ["a"])

    def test_retries_read_but_not_write_after_connection_loss(self):
        words = self.connect().create("words", "edit")
        words.upsert(["a"])
        self.server.kill()
        self.server.wait()
        with self.assertRaisesRegex(nearwell.Unavailable, "Is nearwell-server running"):
            words.upsert(["b"], ["b"])
        restart_timer = threading.Timer(0.1, self.start_server, kwargs={"listen": self.address})
        restart_timer.start()
        self.assertEqual(words.search("b").texts, ["a"])
        restart_timer.join()

    def test_retries_while_server_is_busy(self):
        self.restart_server("--max-calls", 1)
        no_retry_client = self.connect(patience=0)
        words = self.connect().create("words", "edit")
        words.upsert(["x" * 5000] * 5000)
        open_export = words.export_batches()
        next(open_export)
        self.assertRaises(nearwell.Busy, no_retry_client.collections)
        start_time = time.monotonic()
        with self.spawn_cli("delete", "words", 0) as command:
            threading.Timer(0.3, open_export.close).start()
            self.assertEqual(words.upsert(["late"], ["late"]), 1)
            self.assertEqual(command.communicate(), ("Deleted 1 of 1 item.\n", ""))
        self.assertGreater(time.monotonic() - start_time, 0.3)
