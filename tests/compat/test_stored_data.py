"""Opens the data directory and the backups of the release in NEARWELL_RELEASE_FIXTURE."""

import json
import lzma
import os
import shutil
from pathlib import Path

import nearwell
import numpy as np
from observations import export_items, get_settings, run_searches
from python_client import ClientTest

FIXTURE_DIRECTORY = Path(os.environ["NEARWELL_RELEASE_FIXTURE"])
EXPECTED = json.loads(lzma.decompress((FIXTURE_DIRECTORY / "expected.json.xz").read_bytes()))


class StoredDataTest(ClientTest):
    maxDiff = 2000

    def open_released_data(self):
        self.stop_server(self.server)
        shutil.rmtree(self.directory / "data")
        shutil.unpack_archive(FIXTURE_DIRECTORY / "data.tar.xz", self.directory)
        self.start_server()

    def assert_matches_release(self):
        """Compares with the release after `optimize`, when its statistics were current."""
        client = self.connect()
        self.assertTrue(client.is_serving())
        self.assertEqual([entry.collection for entry in client.collections()], sorted(EXPECTED))
        for name, expected in EXPECTED.items():
            with self.subTest(name):
                collection = client.collection(name)
                self.assertEqual(get_settings(collection), expected["settings"])
                self.assertEqual(export_items(collection), expected["items"])
                live_ids = [item_id for item_id, _, _ in expected["items"]]
                self.assertEqual(collection.get(expected["deleted_ids"] + live_ids).ids, live_ids)
                results = run_searches(collection, expected["searches"])
                # The release summed the terms of a tf-idf cosine in another order.
                tolerance = 1e-14 if collection.describe().metric == "tfidf" else 0
                for result, released in zip(results, expected["optimized_results"], strict=True):
                    self.assertEqual(result | {"distances": []}, released | {"distances": []})
                    np.testing.assert_allclose(
                        result["distances"], released["distances"], rtol=0, atol=tolerance
                    )

    def assert_writes_survive_restart(self):
        client = self.connect()
        expected_items = {}
        for name, expected in EXPECTED.items():
            if not expected["items"]:
                client.collection(name).upsert([[3, 4]], ["new"])
                expected_items[name] = [["new", [3, 4], {}]]
                continue
            # The oldest item is sealed, and the newest is in the write-ahead log.
            oldest, replaced, *unchanged, newest = expected["items"]
            new_items = [
                ["new", oldest[1], {"is_new": True}],
                [replaced[0], newest[1], {"is_new": True}],
                [expected["deleted_ids"][0], replaced[1], {"is_new": True}],
            ]
            ids, objects, attributes = zip(*new_items, strict=True)
            collection = client.collection(name)
            collection.upsert(objects, ids, attributes)
            self.assertEqual(collection.delete([oldest[0], newest[0]]), 2)
            expected_items[name] = unchanged + new_items

        self.restart_server()
        client = self.connect()
        for name, items in expected_items.items():
            with self.subTest(name):
                collection = client.collection(name)
                self.assertEqual(export_items(collection), items)
                answer = collection.search(items[-1][1], radius=1e-6)
                self.assertIn(items[-1][0], answer.ids)
                self.assertEqual(collection.describe().items, len(items))

    def test_data_directory_opens_restarts_and_optimizes(self):
        self.open_released_data()
        self.assert_matches_release()
        self.restart_server()
        self.assert_matches_release()
        client = self.connect()
        for name in EXPECTED:
            client.collection(name).optimize()
        self.assert_matches_release()

    def test_data_directory_accepts_writes(self):
        self.open_released_data()
        self.assert_writes_survive_restart()

    def test_new_collection_does_not_inherit_dropped_items(self):
        self.open_released_data()
        self.assertRaises(nearwell.NotFound, self.connect().collection, "dropped")
        self.connect().create("dropped", "l2")
        self.restart_server()
        self.assertEqual(export_items(self.connect().collection("dropped")), [])

    def test_backups_restore_and_accept_writes(self):
        shutil.unpack_archive(FIXTURE_DIRECTORY / "backups.tar.xz", self.directory)
        client = self.connect()
        for name, expected in EXPECTED.items():
            backup_path = self.directory / "backups" / f"{name}.backup"
            self.assertEqual(client.check_backup(backup_path), len(expected["items"]))
            client.restore(name, backup_path)
        self.assert_matches_release()
        self.assert_writes_survive_restart()
