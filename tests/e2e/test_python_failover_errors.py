"""Tests which errors make the clients fail over, against mock servers that return them."""

import subprocess
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import grpc
import nearwell
from nearwell._api import MESSAGE_CLASSES, METHODS, create_message
from programs import BIN

HEALTH_RESPONSE = MESSAGE_CLASSES["grpc.health.v1.HealthCheckResponse"]
COLLECTION = create_message("Collection", collection="c", metric="EDIT", object_field="text")


def create_failure(code=grpc.StatusCode.UNAVAILABLE, reason=None, has_retry_info=False):
    status = MESSAGE_CLASSES["google.rpc.Status"]()
    if reason:
        status.details.add().Pack(MESSAGE_CLASSES["google.rpc.ErrorInfo"](reason=reason))
    if has_retry_info:
        status.details.add().Pack(MESSAGE_CLASSES["google.rpc.RetryInfo"](retry_delay={"nanos": 1}))
    return code, status.SerializeToString()


class MockServer(grpc.GenericRpcHandler):
    """Answers each call with the next of the shared `scripts`: replies, and then any failure."""

    def __init__(self, scripts, calls):
        self.scripts, self.calls = scripts, calls
        self.health = HEALTH_RESPONSE.SERVING

    def service(self, handler_call_details):
        name = handler_call_details.method.rpartition("/")[2]

        def generate_replies(requests, context):
            request = MESSAGE_CLASSES[METHODS[name][1].input_type[1:]].FromString(next(requests))
            if name == "Check":
                script = [HEALTH_RESPONSE(status=self.health)]
            elif name == "GetCollection":
                script = [COLLECTION]
            else:
                self.calls.append((self.address, request))
                script = self.scripts.pop(0)
            for step in script:
                if isinstance(step, tuple):
                    context.set_trailing_metadata([("grpc-status-details-bin", step[1])])
                    context.abort(step[0], "scripted failure")
                yield step.SerializeToString()

        return grpc.stream_stream_rpc_method_handler(generate_replies)


class FailoverErrorsTest(unittest.TestCase):
    def setUp(self):
        self.scripts, self.calls = [], []
        self.nodes = [MockServer(self.scripts, self.calls) for _ in range(2)]
        for node in self.nodes:
            server = grpc.server(self.enterContext(ThreadPoolExecutor(2)), [node])
            node.address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
            server.start()
            self.addCleanup(server.stop, None)
        self.addresses = ",".join(node.address for node in self.nodes)
        self.client = self.enterContext(nearwell.Client(self.addresses))
        self.collection = self.client.collection("c")

    def run_both_clients(self, scripts, function, arguments):
        """Yields each client's result or error as text. Asserts that it consumed `scripts`."""

        def run_python():
            try:
                return str(function())
            except nearwell.Error as error:
                return f"{error.reason}: {error}"

        def run_command():
            command = [BIN / "nearwell", "--server", self.addresses, *arguments.split()]
            result = subprocess.run(command, capture_output=True, text=True, timeout=60)
            return result.stdout + result.stderr

        for run in run_python, run_command:
            self.scripts[:], self.calls[:] = scripts, []
            text = run()
            self.assertEqual((len(self.calls), self.scripts), (len(scripts), []), text)
            yield text

    def delete_with_both_clients(self, *scripts):
        return self.run_both_clients(scripts, lambda: self.collection.delete("a"), "delete c a")

    def test_write_with_retry_info_goes_to_each_address_in_rounds(self):
        failure = [create_failure(has_retry_info=True)]
        reply = [create_message("DeleteResponse", deleted=77)]
        for text in self.delete_with_both_clients(failure, failure, failure, reply):
            self.assertIn("77", text)
            self.assertNotEqual(self.calls[0][0], self.calls[1][0])

    def test_write_of_unknown_outcome_is_reported_and_not_repeated(self):
        for code in grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED:
            for text in self.delete_with_both_clients([create_failure(code)]):
                self.assertIn(f"the outcome of the write to {self.calls[0][0]} is unknown", text)
        for text in self.delete_with_both_clients([create_failure(reason="OUTCOME_UNKNOWN")]):
            self.assertRegex(text, "^OUTCOME_UNKNOWN|The write may take effect")

    def test_other_errors_are_not_retried(self):
        failure = create_failure(grpc.StatusCode.FAILED_PRECONDITION, "CONDITION_FAILED")
        for text in self.delete_with_both_clients([failure]):
            self.assertIn("scripted failure", text)
            self.assertNotIn("unknown", text)

    def test_read_without_retry_info_tries_each_address_once(self):
        scripts = [[create_failure()]] * 2
        for text in self.run_both_clients(scripts, self.collection.count, "count c"):
            self.assertIn("scripted failure", text)
            self.assertEqual(len({address for address, _ in self.calls}), 2)

    def test_avoids_draining_server_unless_all_are(self):
        reply = [create_message("DeleteResponse", deleted=77)]
        for serving, draining in self.nodes, self.nodes[::-1]:
            serving.health, draining.health = HEALTH_RESPONSE.SERVING, HEALTH_RESPONSE.NOT_SERVING
            for _ in self.delete_with_both_clients(reply):
                self.assertEqual(self.calls[0][0], serving.address)
        serving.health = HEALTH_RESPONSE.NOT_SERVING
        for text in self.delete_with_both_clients(reply):
            self.assertIn("77", text)
        self.assertFalse(self.client.is_serving())

    def test_stream_restarts_only_before_its_first_result(self):
        progress = create_message("JoinResponse", progress={"stage": "joining"})
        pairs = create_message("JoinResponse", pairs=[{"a": "first", "b": "b", "distance": 1}])

        def join_with_both_clients(*scripts):
            return self.run_both_clients(
                scripts, lambda: self.collection.join(k=1).a, "join c -k 1"
            )

        for text in join_with_both_clients([progress, create_failure()], [pairs]):
            self.assertEqual(text.count("first"), 1)
        for text in join_with_both_clients([pairs, create_failure()]):
            self.assertIn("scripted failure", text)

    def test_search_restarts_if_its_page_token_is_lost(self):
        def create_page(item_id, token=""):
            hits = [{"id": item_id, "distance": 1}]
            return [create_message("SearchResponse", hits=hits, next_page_token=token, exact=True)]

        scripts = [create_page("stale", "token"), [create_failure()]]
        scripts += [[create_failure(grpc.StatusCode.ABORTED, "PAGE_TOKEN_EXPIRED")]]
        scripts += [create_page("first", "token"), create_page("second")]
        search = self.collection.search
        for text in self.run_both_clients(scripts, lambda: search("q").ids, "search c q"):
            self.assertRegex(text, "(?s)first.*second")
            self.assertNotIn("stale", text)
            self.assertEqual(self.calls[3][1].page_token, "")

    def test_batch_discards_partial_answer_and_resumes_from_its_query(self):
        def create_answer(query, item_id, continues=False):
            result = {"hits": [{"id": item_id, "distance": 1}], "stats": {}, "exact": True}
            answers = [{"query": query, "result": result, "continues": continues}]
            return create_message("SearchBatchResponse", answers=answers)

        queries = self.enterContext(tempfile.NamedTemporaryFile("w", suffix=".txt"))
        print("one\ntwo", file=queries, flush=True)
        scripts = [[create_answer(0, "first"), create_answer(1, "stale", True), create_failure()]]
        scripts += [[create_answer(0, "second")]]
        for text in self.run_both_clients(
            scripts,
            lambda: self.collection.search_batch(["one", "two"]).ids,
            f"search c --queries {queries.name}",
        ):
            self.assertRegex(text, "(?s)first.*second")
            self.assertNotIn("stale", text)
            self.assertEqual([query.text for query in self.calls[1][1].queries], ["two"])

    def test_sends_placement_and_shows_nodes(self):
        for _ in self.run_both_clients(
            [[COLLECTION]],
            lambda: self.client.create("c", "edit", shards=4, replicas=3),
            "create c --metric edit --shards 4 --replicas 3",
        ):
            self.assertEqual((self.calls[0][1].shards, self.calls[0][1].replicas), (4, 3))
        nodes = [{"address": "a:1", "state": "serving", "lag": 0, "shards": [0, 2]}]
        nodes += [{"address": "b:1", "state": "unreachable"}]
        reply = create_message("ListNodesResponse", nodes=nodes)
        for text in self.run_both_clients([[reply]], lambda: self.client.nodes("c"), "nodes c"):
            self.assertRegex(text, "(?s)a:1.*serving.*0,? 2.*b:1.*unreachable")
            self.assertEqual(self.calls[0][1].collection, "c")

    def test_refuses_plaintext_token_if_any_address_is_remote(self):
        # The remote address is reserved for documentation, and nothing here makes a call.
        addresses = f"{self.addresses},192.0.2.1:7450"
        with mock.patch.dict("os.environ", NEARWELL_TOKEN="t" * 16):
            for argument in addresses, addresses.split(","):
                with self.assertRaisesRegex(nearwell.InvalidArgument, "'192.0.2.1:7450'"):
                    nearwell.Client(argument)
            # Without a query, `search` ends before its first call even if the token is accepted.
            command = [BIN / "nearwell", "--server", addresses, "search", "c"]
            errors = subprocess.run(command, capture_output=True, text=True).stderr
        self.assertRegex(errors, "refusing to send the token without TLS to .192.0.2.1:7450")
