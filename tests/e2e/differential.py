"""The base class of tests that compare a cluster's answers with those of a plain server."""

import base64
import random
import unittest
import warnings
from functools import partial

import nearwell
import numpy as np
from distributed_cluster import Cluster, Server
from google.protobuf import json_format
from nearwell._api import MESSAGE_CLASSES, METHODS
from nearwell._blocking import run_to_completion

PLACEMENT = {"shards": 4, "replicas": 2}
# These describe how data is laid out or searched, which depends on the mode.
LAYOUT_FIELDS = {"stats", "explanation", "progress", "segments", "unindexed_items", *PLACEMENT}


def encode_vector(values):
    """Returns the JSON form of a `vector`, which the Python client declares as bytes."""
    return base64.urlsafe_b64encode(np.array(values, "<f4").tobytes()).decode()


def call(connection, method_name, *requests):
    """Sends `requests`, which are dicts, and returns the replies merged into one message."""
    method = METHODS[method_name][1]
    request_class = MESSAGE_CLASSES[method.input_type[1:]]
    messages = [json_format.ParseDict(request, request_class()) for request in requests]
    merged = MESSAGE_CLASSES[method.output_type[1:]]()

    def start_attempt():
        return partial(connection.runtime.run, partial(next, iter(messages), None))

    async def merge_replies(stream):
        with stream as replies:
            async for reply in replies:
                merged.MergeFrom(reply)

    if method.client_streaming:
        run_to_completion(merge_replies(connection.call_bidirectional(method_name, start_attempt)))
    elif method.server_streaming:
        run_to_completion(merge_replies(connection.call_server_streaming(method_name, *messages)))
    else:
        merged.MergeFrom(run_to_completion(connection.call_unary(method_name, *messages)))
    return merged


def remove_layout(value):
    if isinstance(value, dict):
        return {key: remove_layout(item) for key, item in value.items() if key not in LAYOUT_FIELDS}
    return list(map(remove_layout, value)) if isinstance(value, list) else value


def get_outcome(connection, method_name, *requests):
    """Returns the reply or the error as a dict, without what the API leaves unspecified."""
    try:
        reply = call(connection, method_name, *requests)
    except nearwell.Error as error:
        return {"error": type(error).__name__, "message": str(error), **vars(error)}
    outcome = remove_layout(json_format.MessageToDict(reply, preserving_proto_field_name=True))
    if "pairs" in outcome and not requests[0].get("one_to_one"):
        # With k, the stable sort keeps each item's pairs in the order that they came in.
        outcome["pairs"].sort(key=lambda pair: (pair["a"], "" if "k" in requests[0] else pair["b"]))
    if "members" in outcome:
        outcome["members"].sort(key=lambda member: (member["cluster"], member["id"]))
    return outcome


class DifferentialTest(unittest.TestCase):
    """All tests of a class share one plain server and one cluster of three nodes."""

    maxDiff = 4000

    @classmethod
    def setUpClass(cls):
        cls.cluster = cls.enterClassContext(Cluster())
        cls.server = Server(cls.cluster.directory / "plain")
        cls.addClassCleanup(cls.server.kill)
        cls.server.start()
        cls.plain = cls.connect(cls.server.address)
        cls.nodes = list(map(cls.connect, cls.cluster.addresses))

    @classmethod
    def connect(cls, address):
        connection = nearwell.Client(address, token="", timeout=60)._connection
        cls.addClassCleanup(connection.close)
        return connection

    def setUp(self):
        self.random = random.Random(self._testMethodName)
        self.enterContext(warnings.catch_warnings())
        warnings.simplefilter("ignore", nearwell.RequestWarning)

    def choose_node(self):
        return self.random.choice(self.nodes)

    def compare_outcomes(self, method_name, *requests):
        """Asserts that a random node does as the plain server does, and returns the outcome."""
        expected = get_outcome(self.plain, method_name, *requests)
        if method_name == "CreateCollection":
            requests = [requests[0] | PLACEMENT]
        actual = get_outcome(self.choose_node(), method_name, *requests)
        self.assertEqual(actual, expected, f"{method_name} {requests!r:.500}")
        return expected

    def compare(self, method_name, collection, **request):
        """Compares a call that must succeed, and returns its reply."""
        outcome = self.compare_outcomes(method_name, {"collection": collection, **request})
        self.assertNotIn("error", outcome, f"{method_name} {request!r:.500}")
        return outcome

    def compare_error(self, error_name, method_name, collection, **request):
        outcome = self.compare_outcomes(method_name, {"collection": collection, **request})
        self.assertEqual(outcome.get("error"), error_name, f"{method_name} {request!r:.500}")

    def compare_pages(self, method_name, collection, **request):
        """Compares each of several pages, and gets consecutive ones from different nodes."""
        expected_request = {"collection": collection, **request}
        actual_request = dict(expected_request)
        for page_index in range(1000):
            expected = get_outcome(self.plain, method_name, expected_request)
            node = self.nodes[page_index % len(self.nodes)]
            actual = get_outcome(node, method_name, actual_request)
            expected_request["page_token"] = expected.pop("next_page_token", "")
            actual_request["page_token"] = actual.pop("next_page_token", "")
            self.assertEqual(actual, expected, f"page {page_index} of {request!r:.500}")
            if not expected_request["page_token"]:
                break
        self.assertEqual(actual_request["page_token"], "")
        self.assertGreater(page_index, 1, expected)

    def optimize(self, collection, **request):
        for connection in self.plain, self.choose_node():
            reply = call(connection, "Optimize", {"collection": collection, **request})
            self.assertEqual(reply.stage, "done")
