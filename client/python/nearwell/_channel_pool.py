"""Chooses the server for each call, by the same rules as client/endpoint_pool.cc."""

import random
import time
import weakref
from collections.abc import Container, Iterator, Sequence

import grpc

from nearwell._channel import Channel
from nearwell._errors import Unavailable

_MAX_PROBE_TIMEOUT_SECONDS = 3.0
_MAX_PROBE_AGE_SECONDS = 1.0


class ChannelPool:
    """Keeps to one server until it fails or drains. The addresses are taken in a random order.

    Threads and tasks share it without a lock, which a fork could leave held. A race at worst opens
    a second channel, and gRPC closes a channel once nothing refers to it.
    """

    def __init__(
        self,
        channel_type: type[Channel],
        addresses: Sequence[str],
        credentials: grpc.ChannelCredentials | None,
        call_timeout: float | None,
    ) -> None:
        self.address = ",".join(addresses)
        self.can_fail_over = len(addresses) > 1
        # Programs that seed the default generator alike must not all choose the same server.
        self._addresses = random.SystemRandom().sample(addresses, len(addresses))
        self._channel_type = channel_type
        self._credentials = credentials
        self._probe_timeout = min(call_timeout or float("inf"), _MAX_PROBE_TIMEOUT_SECONDS)
        self._channels: list[weakref.ref[Channel]] = []
        self._is_closed = False
        self._current = None if self.can_fail_over else self._create_channel(self.address)
        self._probe_time = 0.0
        self._next_index = 0

    async def select(self, must_probe: bool, excluded: Container[str]) -> Channel:
        """Returns a channel to an address outside `excluded`, or raises Unavailable.

        Its server has answered a health check within the last second, or just now if `must_probe`
        is set. One that is serving is preferred. A pool of one address makes no check.
        """
        current = self._current
        if current and current.address in excluded:
            current = None
        is_fresh = not must_probe and time.monotonic() - self._probe_time < _MAX_PROBE_AGE_SECONDS
        if current and (is_fresh or not self.can_fail_over):
            return current
        fallback = None
        errors: dict[str, str] = {}
        for channel in self._generate_candidates(current, excluded):
            try:
                if await channel.check_health(self._probe_timeout):
                    return self._set_current(channel)
                fallback = fallback or channel
            except Unavailable as error:
                errors[channel.address] = f"{channel.address}: {error}"
                self.discard(channel)
        if fallback:
            return self._set_current(fallback)
        raise Unavailable(
            f"the call was not sent, because no address responds ({'; '.join(errors.values())}). "
            "Is nearwell-server running there, with the same TLS settings?"
        )

    def discard(self, channel: Channel) -> None:
        """Stops selecting `channel`, on which a call has failed."""
        if self.can_fail_over and self._current is channel:
            self._current = None

    def close(self) -> None:
        self._is_closed = True
        for reference in self._channels[:]:
            if channel := reference():
                channel.close()

    def _generate_candidates(
        self, current: Channel | None, excluded: Container[str]
    ) -> Iterator[Channel]:
        if current:
            yield current
        index = self._next_index
        for address in self._addresses[index:] + self._addresses[:index]:
            # An old channel could be in reconnection backoff, and fail although its server is back.
            if address not in excluded:
                yield self._create_channel(address)

    def _create_channel(self, address: str) -> Channel:
        channel = self._channel_type(address, self._credentials, self.can_fail_over)
        self._channels.append(weakref.ref(channel, self._channels.remove))
        if self._is_closed:
            channel.close()
        return channel

    def _set_current(self, channel: Channel) -> Channel:
        self._next_index = self._addresses.index(channel.address) + 1
        self._current, self._probe_time = channel, time.monotonic()
        return channel
