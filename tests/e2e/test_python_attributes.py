"""Tests the Python client's calls that take a filter."""

import operator
from concurrent.futures import ThreadPoolExecutor

import nearwell
import numpy as np
import pandas as pd
from python_client import ClientTest


class AttributesTest(ClientTest):
    def setUp(self):
        super().setUp()
        self.client = self.connect()
        self.collection = self.client.create("c", "l2")

    def store_rows(self, attributes):
        self.collection.upsert(np.arange(len(attributes)).reshape(-1, 1), attributes=attributes)

    def find_rows(self, filter_text):
        return [int(item.id) for item in self.collection.export(filter=filter_text)]

    def test_dates_compare_as_in_pandas(self):
        frame = pd.DataFrame({"d": pd.date_range("2024-02-29", periods=7, freq="12h")})
        frame["t"] = frame["d"].dt.tz_localize("Asia/Tokyo")
        self.store_rows(frame)
        for symbol, compare in [("=", operator.eq), ("<=", operator.le), (">", operator.gt)]:
            for name, text in [("d", "2024-03-01"), ("t", "2024-03-01T03:00:00Z")]:
                expected = frame.index[compare(frame[name], text)].tolist()
                self.assertEqual(self.find_rows(f'{name} {symbol} "{text}"'), expected)

    def test_ids_lists_and_warnings(self):
        self.store_rows([{"tags": ["x", "y"]}, {"s": [{"n": "x"}]}])
        self.assertEqual(self.find_rows('id != "0"'), [1])
        self.assertEqual(self.find_rows('tags = "x"'), [0])
        self.assertEqual(self.find_rows('s.n = "x"'), [1])
        with self.assertWarnsRegex(nearwell.RequestWarning, "colour"):
            self.assertEqual(len(self.collection.search([0], filter="colour = 1")), 0)

    def test_count_list_and_arranged_hits(self):
        self.store_rows(pd.DataFrame({"group": ["a", "a", "b", "a", None], "n": [1, 2, 3, 4, 5]}))
        collection = self.collection
        self.assertEqual(collection.count(group_by="group")[0], ("a", 3))
        self.assertEqual(collection.count([0], radius=2, filter="n > 1"), 2)
        page = collection.list_items(order_by="-n", limit=3, select="n")
        self.assertEqual(page.attributes, [{"n": 5}, {"n": 4}, {"n": 3}])
        rest = collection.list_items(order_by="-n", page_token=page.next_page_token)
        self.assertEqual((list(rest.ids), rest.next_page_token), (["1", "0"], None))
        self.assertEqual(list(collection.search([0], group_by="group").ids), ["0", "2", "4"])
        self.assertEqual(list(collection.search([0.5], k=1, tie_break="-n").ids), ["1"])
        self.assertEqual(
            [(entry["name"], entry["items"]) for entry in collection.describe().attributes],
            [("group", 4), ("n", 5)],
        )

    def test_concurrent_updates_of_different_attributes_are_both_kept(self):
        self.store_rows([{"a": 0, "b": 0}])

        def increment(name):
            for _ in range(100):
                value = self.collection.get(0)[0].attributes[name]
                self.collection.update(0, set={name: value + 1})

        with ThreadPoolExecutor() as pool:
            list(pool.map(increment, "ab"))
        self.assertEqual(self.collection.get(0).attributes, [{"a": 100, "b": 100}])

    def test_searches_never_see_a_mix_of_two_versions(self):
        def replace_source(version):
            ids = [f"{version}/{chunk}" for chunk in range(5)]
            attributes = {"source": ["a"] * 5, "version": [version] * 5}
            self.collection.upsert(np.ones((5, 1)), ids, attributes, delete_filter='source = "a"')

        replace_source(0)
        with ThreadPoolExecutor(1) as pool:
            writes = [pool.submit(replace_source, version) for version in range(1, 100)]
            while not writes[-1].done():
                versions = [hit.attributes["version"] for hit in self.collection.search([1])]
                self.assertEqual(versions, versions[:1] * 5)
            for write in writes:
                write.result()

    def test_failed_condition_changes_nothing(self):
        self.store_rows([{"owner": "a"}, {"owner": "b"}])
        with self.assertRaises(nearwell.FailedPrecondition) as raised:
            self.collection.upsert([[7], [8]], ids=[0, 1], condition='owner = "a"')
        self.assertEqual(raised.exception.reason, "CONDITION_FAILED")
        for arguments in {}, {"filter": ""}, {"ids": [0], "filter": 'owner = "a"'}:
            with self.assertRaises(nearwell.InvalidArgument):
                self.collection.delete(**arguments)
        self.assertEqual(self.collection.export().vectors.tolist(), [[0], [1]])

    def test_unless_within_names_each_match(self):
        result = self.collection.upsert([[0], [0.5], [3]], ids=list("abc"), unless_within=1)
        self.assertEqual(
            (result, [tuple(row) for row in result.skipped]), (2, [(1, "b", "a", 0.5)])
        )

    def test_scoped_token_from_a_file(self):
        self.write_text("tokens", "administrator-token\ntenant-token acme acme-*\n")
        self.restart_server("--token-file", "tokens")
        tenant = self.connect(token="tenant-token")
        notes = tenant.create("acme-notes", "l2")
        self.assertEqual([entry.collection for entry in tenant.collections()], ["acme-notes"])
        for name in "c", "missing":
            for call in tenant.collection, notes.rename, lambda other: notes.join(other, k=1):
                self.assertRaises(nearwell.PermissionDenied, call, name)
        self.assertEqual(len(self.connect(token="administrator-token").collections()), 2)
