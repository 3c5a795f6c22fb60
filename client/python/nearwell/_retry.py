"""Decides whether a failed call is sent again, when, and to which server."""

import time

from nearwell._channel import Channel
from nearwell._channel_pool import ChannelPool
from nearwell._errors import DeadlineExceeded, Error, Unavailable
from nearwell._runtime import Runtime

# This is long enough for a server to restart, and short enough to report a wrong address soon.
_RECONNECT_TIMEOUT_SECONDS = 2.0
_INITIAL_BACKOFF_SECONDS = 0.05
_MAX_BACKOFF_SECONDS = 2.0
_OUTCOME_UNKNOWN = "OUTCOME_UNKNOWN"


class Retrier:
    """The retry state of one call.

    An error with a retry delay had no effect, so any call may be retried. After a lost connection
    only a read may be: a write could have been stored, and then overwritten by another client.

    With several addresses, a round tries each of them at most once and without a delay. Another
    round follows if some error had a retry delay, up to `retry_timeout`.
    """

    _failed_addresses: set[str]
    _round_error: Error | None

    def __init__(
        self, pool: ChannelPool, runtime: Runtime, is_read_only: bool, retry_timeout: float
    ) -> None:
        self.can_fail_over = pool.can_fail_over
        self._pool = pool
        self._runtime = runtime
        self._is_read_only = is_read_only
        self._retry_timeout = retry_timeout
        self._may_reconnect = is_read_only and retry_timeout > 0
        self.reset_limits()

    def reset_limits(self) -> None:
        """Forgets the failures so far, as after the call has made progress."""
        self._deadline = time.monotonic() + self._retry_timeout
        self._backoff = _INITIAL_BACKOFF_SECONDS
        self._start_round()

    async def select_channel(self) -> Channel:
        """Returns the channel for the next attempt, or raises the error that ends the call."""
        while True:
            try:
                # A write that fails on a dead connection cannot be told from one whose reply was
                # lost, so each is preceded by a health check.
                channel = await self._pool.select(not self._is_read_only, self._failed_addresses)
            except Unavailable as error:
                await self._wait_for_next_round(self._round_error or error)
            else:
                if channel.is_disconnected and not self.can_fail_over:
                    await self._reconnect(channel)
                return channel

    async def handle_failure(
        self, channel: Channel, error: Error, is_repeatable: bool = True
    ) -> None:
        """Returns once another attempt may follow the one that failed on `channel`, or raises."""
        is_unavailable = isinstance(error, Unavailable) or (
            self.can_fail_over and _is_transport_error(error)
        )
        channel.is_disconnected = is_unavailable
        if is_unavailable:
            self._pool.discard(channel)
        if self.can_fail_over and not self._is_read_only and _is_outcome_unknown(error):
            raise _mark_outcome_unknown(error, channel.address) from None
        if not is_repeatable:
            raise error from None
        if is_unavailable and self.can_fail_over:
            self._failed_addresses.add(channel.address)
            # One server's retry delay holds even if the next server is down.
            if self._round_error is None or self._round_error.retry_delay is None:
                self._round_error = error
        elif is_unavailable and self._may_reconnect:
            self._may_reconnect = False
            if not await self._reconnect(channel):
                raise error from None
        else:
            await self._wait_for_next_round(error)

    def _start_round(self) -> None:
        self._failed_addresses = set()
        self._round_error = None

    async def _wait_for_next_round(self, error: Error) -> None:
        """Raises `error` unless it has a retry delay that ends before the deadline."""
        delay = max(self._backoff, error.retry_delay or 0)
        if error.retry_delay is None or time.monotonic() + delay > self._deadline:
            raise error from None
        await self._runtime.sleep(delay)
        self._backoff = min(2 * delay, _MAX_BACKOFF_SECONDS)
        self._start_round()

    async def _reconnect(self, channel: Channel) -> bool:
        """Returns whether a connection is established. gRPC connects only while it is polled."""
        timeout = min(self._retry_timeout, _RECONNECT_TIMEOUT_SECONDS)
        if is_connected := await channel.wait_until_connected(timeout):
            channel.is_disconnected = False
        return is_connected


def _is_transport_error(error: Error) -> bool:
    """Returns whether `error` is from no handler, as the CANCELLED of a server that stops is."""
    return type(error) is Error and error.reason is None


def _is_outcome_unknown(error: Error) -> bool:
    """Returns whether a write that was sent, and failed with `error`, may take effect."""
    return error.retry_delay is None and (
        _is_transport_error(error) or isinstance(error, Unavailable | DeadlineExceeded)
    )


def _mark_outcome_unknown(error: Error, address: str) -> Error:
    if error.reason == _OUTCOME_UNKNOWN:
        return error
    error.reason = _OUTCOME_UNKNOWN
    return error._set_message(f"the outcome of the write to {address} is unknown: {error}")
