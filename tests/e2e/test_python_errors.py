"""Tests that exceptions and retries follow the google.rpc.Status details."""

import pickle
import time
import unittest
from concurrent.futures import ThreadPoolExecutor

import grpc
import nearwell
import numpy as np
from nearwell._api import MESSAGE_CLASSES
from python_client import ClientTest


def get_details(error):
    return error.reason, error.field, error.index, error.id, error.retry_delay


class ErrorDetailsTest(ClientTest):
    def capture_error(self, error_type, function, *args, **kwargs):
        with self.assertRaises(error_type) as context:
            function(*args, **kwargs)
        return context.exception

    def test_reports_reason_without_location(self):
        error = self.capture_error(nearwell.NotFound, self.connect().collection, "missing")
        self.assertEqual(get_details(error), ("COLLECTION_NOT_FOUND", None, None, None, None))

    def test_upsert_locates_row_across_batches(self):
        points = self.connect().create("points", "l2")
        vectors = np.ones((40_000, 2))
        vectors[35_000] = np.nan
        error = self.capture_error(nearwell.InvalidArgument, points.upsert, vectors, id_prefix="x")
        self.assertEqual(
            get_details(error), ("INVALID_ARGUMENT", "items[35000].vector", 35_000, "x35000", None)
        )
        self.assertRegex(
            str(error), r"^row 35000 \(id 'x35000'\): vector\[0\] is nan.* first 32768 rows"
        )

        error = self.capture_error(
            nearwell.AlreadyExists, points.upsert, [[1, 1], [2, 2]], id_prefix="x"
        )
        self.assertEqual(get_details(error), ("ITEM_EXISTS", "items[1]", 1, "x1", None))

    def test_get_and_delete_locate_id_across_batches(self):
        points = self.connect().create("points", "l2")
        ids = ["x" * 500] * 9000 + [""]
        for function in points.get, points.delete:
            error = self.capture_error(nearwell.InvalidArgument, function, ids)
            self.assertEqual((error.field, error.index), ("ids[9000]", 9000))
            self.assertRegex(str(error), "^id 9000: ")

    def test_search_batch_locates_query_across_requests(self):
        points = self.connect().create("points", "l2")
        points.upsert([[1, 2]])
        error = self.capture_error(nearwell.NotFound, points.search_batch, ids=[0] * 1500 + [7])
        self.assertEqual((error.reason, error.index), ("ITEM_NOT_FOUND", 1500))

    def test_client_side_error_has_index_but_no_reason(self):
        words = self.connect().create("words", "edit")
        error = self.capture_error(
            nearwell.InvalidArgument, words.upsert, ["a", "b"], attributes=[{}, {"k": object()}]
        )
        self.assertEqual(get_details(error), (None, None, 1, "1", None))

    def test_details_survive_pickling(self):
        for error_type in nearwell.Busy, nearwell.Unavailable, nearwell.InvalidArgument:
            error = error_type("cause", reason="R", field="f", index=0, id="i", retry_delay=0.5)
            copy = pickle.loads(pickle.dumps(error))
            self.assertEqual((str(copy), *get_details(copy)), ("cause", "R", "f", 0, "i", 0.5))

    def test_coexists_with_google_rpc_in_default_descriptor_pool(self):
        output = self.run_program("""
            from google.protobuf import descriptor_pb2, descriptor_pool

            def register_message(file_name, message_name):
                file = descriptor_pb2.FileDescriptorProto(name=file_name, package="google.rpc")
                file.message_type.add(name=message_name)
                descriptor_pool.Default().AddSerializedFile(file.SerializeToString())

            register_message("google/rpc/status.proto", "Status")
            import nearwell
            register_message("google/rpc/error_details.proto", "ErrorInfo")
            try:
                nearwell.Client().collection("missing")
            except nearwell.NotFound as error:
                print(error.reason)
        """)
        self.assertEqual(output, "COLLECTION_NOT_FOUND\n")


class RetryTest(unittest.TestCase):
    """Uses a mock server, whose messages can contradict its details."""

    def connect_to_mock(self, message, encoded_status, **settings):
        """Returns a client whose first call fails with RESOURCE_EXHAUSTED."""
        self.call_times = []

        def list_collections(request, context):
            self.call_times.append(time.monotonic())
            if len(self.call_times) == 1:
                context.set_trailing_metadata([("grpc-status-details-bin", encoded_status)])
                context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, message)
            return b""

        handlers = {"ListCollections": grpc.unary_unary_rpc_method_handler(list_collections)}
        service = grpc.method_handlers_generic_handler("nearwell.v1.Nearwell", handlers)
        server = grpc.server(self.enterContext(ThreadPoolExecutor(1)), [service])
        port = server.add_insecure_port("127.0.0.1:0")
        server.start()
        self.addCleanup(server.stop, None)
        return self.enterContext(nearwell.Client(f"127.0.0.1:{port}", **settings))

    def encode_retry_status(self, delay_ms):
        retry_info = MESSAGE_CLASSES["google.rpc.RetryInfo"](
            retry_delay={"nanos": delay_ms * 10**6}
        )
        status = MESSAGE_CLASSES["google.rpc.Status"]()
        status.details.add(type_url="type.googleapis.com/example.Unknown", value=b"\xff")
        status.details.add(
            type_url="type.googleapis.com/google.rpc.RetryInfo",
            value=retry_info.SerializeToString(),
        )
        return status.SerializeToString()

    def test_waits_for_retry_delay(self):
        client = self.connect_to_mock("overloaded", self.encode_retry_status(400))
        self.assertEqual(client.collections(), [])
        first_time, second_time = self.call_times
        self.assertGreaterEqual(second_time - first_time, 0.4)

    def test_raises_busy_if_retry_delay_exceeds_retry_timeout(self):
        client = self.connect_to_mock("overloaded", self.encode_retry_status(400), patience=0.3)
        with self.assertRaises(nearwell.Busy) as context:
            client.collections()
        self.assertEqual((context.exception.retry_delay, len(self.call_times)), (0.4, 1))

    def test_does_not_retry_without_valid_retry_info(self):
        for encoded_status in b"", b"\xff\xff":
            client = self.connect_to_mock("the server is busy", encoded_status)
            with self.assertRaises(nearwell.ResourceExhausted) as context:
                client.collections()
            self.assertNotIsInstance(context.exception, nearwell.Busy)
            self.assertEqual(len(self.call_times), 1)
