"""Tracks whether this process can use gRPC after a fork.

gRPC recovers in a child process only if it was idle at the fork. Otherwise the child inherits held
locks and the parent's poller, and its calls can block forever regardless of their deadlines.
"""

import os
import threading
from collections.abc import Callable

from nearwell._errors import Error, Unavailable

_PROBE_TIMEOUT_SECONDS = 5.0
_SPAWN_ADVICE = 'start worker processes with multiprocessing.get_context("spawn")'

# An entry for each call in progress. A child keeps its parent's entries, so that it never runs the
# finalizers that would cancel those calls.
active_calls: set[object] = set()

is_child = False
was_forked_during_call = False


class ActiveCall:
    """A context manager that is an entry of `active_calls` while it is entered."""

    def __enter__(self) -> None:
        active_calls.add(self)

    def __exit__(self, *exception_info: object) -> None:
        active_calls.discard(self)


def check_idle_at_fork() -> None:
    """Raises Error if a call was in progress when this process was forked."""
    if was_forked_during_call:
        raise Error(
            "gRPC is unusable in this process, which was forked while a Nearwell call was active, "
            f"or after one by an AsyncClient; {_SPAWN_ADVICE}"
        )


def run_probe(probe: Callable[[], object], address: str) -> None:
    """Raises Unavailable if `probe`, a call to `address`, does not return in time.

    This detects the unsafe forks that `active_calls` cannot, such as one during another library's
    gRPC call. The probe runs on a daemon thread because a deadlocked call cannot be interrupted.
    """
    thread = threading.Thread(target=probe, name="nearwell-fork-probe", daemon=True)
    thread.start()
    thread.join(_PROBE_TIMEOUT_SECONDS)
    if thread.is_alive():
        raise Unavailable(
            f"the first call from this forked process to {address} did not end within "
            f"{_PROBE_TIMEOUT_SECONDS:g} seconds. If the server is responsive, gRPC did not "
            f"survive the fork; {_SPAWN_ADVICE}"
        )


def register_handlers(**handlers: Callable[[], object]) -> None:
    """Calls os.register_at_fork, on platforms that have fork."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(**handlers)


def _record_fork() -> None:
    global is_child, was_forked_during_call
    is_child = True
    was_forked_during_call |= bool(active_calls)


register_handlers(after_in_child=_record_fork)
