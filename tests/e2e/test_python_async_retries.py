"""Runs Client's tests of errors, retries, failover and TLS on AsyncClient."""

import asyncio
import inspect
import threading
import time
from unittest import mock

import nearwell
import test_python_connection
import test_python_errors
import test_python_failover
import test_python_failover_errors
from python_client import ClientTest


class BlockingProxy:
    """Gives an AsyncClient or an AsyncCollection blocking methods, which run on `loop`."""

    def __init__(self, target, loop):
        self._target, self._loop = target, loop

    def __enter__(self):
        return self

    def __exit__(self, *exception_info):
        self.close()

    def __getattr__(self, name):
        def call(*args, **kwargs):
            result = getattr(self._target, name)(*args, **kwargs)
            if inspect.isasyncgen(result):
                return iter(lambda: self._wait_for(anext(result, None)), None)
            result = self._wait_for(result)
            is_collection = isinstance(result, nearwell.AsyncCollection)
            return BlockingProxy(result, self._loop) if is_collection else result

        return call

    def _wait_for(self, awaitable):
        async def capture_outcome():
            return (await asyncio.gather(awaitable, return_exceptions=True))[0]

        outcome = asyncio.run_coroutine_threadsafe(capture_outcome(), self._loop).result()
        if isinstance(outcome, BaseException):
            raise outcome
        return outcome


class UsesAsyncClient:
    """Replaces nearwell.Client with a proxy of AsyncClient."""

    def setUp(self):
        loop = asyncio.new_event_loop()
        thread = threading.Thread(target=loop.run_forever)
        thread.start()
        self.addCleanup(loop.close)
        self.addCleanup(thread.join)
        self.addCleanup(loop.call_soon_threadsafe, loop.stop)

        def create_proxy(*args, **kwargs):
            return BlockingProxy(nearwell.AsyncClient(*args, **kwargs), loop)

        self.enterContext(mock.patch("nearwell.Client", create_proxy))
        super().setUp()


# A test that is set to None does not use the proxy, or only waits for a channel option that both
# clients share.


class ErrorDetailsTest(UsesAsyncClient, test_python_errors.ErrorDetailsTest):
    test_coexists_with_google_rpc_in_default_descriptor_pool = None
    test_details_survive_pickling = None


class RetryTest(UsesAsyncClient, test_python_errors.RetryTest):
    pass


class FailoverErrorsTest(UsesAsyncClient, test_python_failover_errors.FailoverErrorsTest):
    pass


class FailoverTest(UsesAsyncClient, test_python_failover.FailoverTest):
    test_command_batch_resumes_after_kill_and_freeze = None
    test_forked_child_fails_over_on_its_own_connection = None
    test_leaves_frozen_servers_within_seconds = None
    test_spreads_clients_over_addresses = None


class FrozenServerTest(UsesAsyncClient, test_python_connection.FrozenServerTest):
    test_keepalive_ends_calls_without_timeout = None


class SeveralAddressesTest(UsesAsyncClient, test_python_connection.SeveralAddressesTest):
    pass


class SingleServerTest(UsesAsyncClient, ClientTest):
    def test_sends_token(self):
        self.restart_server(NEARWELL_TOKEN="t" * 16)
        words = self.connect(token="t" * 16).create("words", "edit")
        words.upsert(["a"])
        self.assertEqual(words.search_batch(["a"]).ids.tolist(), [["0"]])
        self.assertEqual(words.export().ids, ["0"])
        self.assertRaises(nearwell.Unauthenticated, self.connect(token="x" * 16).collections)

    def test_read_reconnects_after_restart(self):
        words = self.connect().create("words", "edit")
        self.server.kill()
        self.server.wait()
        with self.assertRaisesRegex(nearwell.Unavailable, "Is nearwell-server running"):
            words.count()
        self.start_server(listen=self.address)
        self.assertEqual(words.count(), 0)

    def test_reports_status_of_call_that_ended_just_before_a_write(self):
        client, path = self.connect(), self.directory / "invalid"
        path.write_bytes(bytes(16 << 20))
        # The callback blocks the loop, so that the next write starts before the status is seen.
        with self.assertRaises(nearwell.InvalidArgument):
            client.restore("invalid name", path, progress=lambda _: time.sleep(0.1))
