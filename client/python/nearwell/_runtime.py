"""Defines how a call waits and computes: by blocking its thread, or on an asyncio event loop."""

import asyncio
import contextvars
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Coroutine, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np

from nearwell._blocking import run_to_completion

Result = TypeVar("Result")

# This many rows take about a millisecond to convert.
_MAX_INLINE_ROW_COUNT = 100


def is_small(rows: object) -> bool:
    """Returns whether `rows`, or each column of a mapping, is known to be quick to convert."""
    if isinstance(rows, list | tuple):
        return len(rows) <= _MAX_INLINE_ROW_COUNT
    if isinstance(rows, np.ndarray):
        return rows.ndim == 0 or len(rows) <= _MAX_INLINE_ROW_COUNT
    return isinstance(rows, Mapping) and all(map(is_small, rows.values()))


class Runtime(ABC):
    """The operations other than RPCs in which Client and AsyncClient differ."""

    @abstractmethod
    async def sleep(self, seconds: float) -> None: ...

    @abstractmethod
    async def run(self, function: Callable[[], Result], *, inline: bool = False) -> Result:
        """Returns the result of `function`, which may block unless `inline` is set."""

    @abstractmethod
    async def run_during(
        self, call: Coroutine[Any, Any, None], function: Callable[[], Result]
    ) -> Result:
        """Runs `function` during `call`, and waits for both. An error of `call` has priority."""


class BlockingRuntime(Runtime):
    """Never suspends, and runs each function on the caller's thread."""

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    async def run(self, function: Callable[[], Result], *, inline: bool = False) -> Result:
        return function()

    async def run_during(
        self, call: Coroutine[Any, Any, None], function: Callable[[], Result]
    ) -> Result:
        with ThreadPoolExecutor(1) as executor:
            future = executor.submit(run_to_completion, call)
            try:
                return function()
            finally:
                future.result()


class AsyncioRuntime(Runtime):
    """Runs functions on the event loop's default executor.

    A cancelled task waits for its function, which may be using a file or the caller's input.
    """

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def run(self, function: Callable[[], Result], *, inline: bool = False) -> Result:
        return function() if inline else await self.run_during(asyncio.sleep(0), function)

    async def run_during(
        self, call: Coroutine[Any, Any, None], function: Callable[[], Result]
    ) -> Result:
        loop = asyncio.get_running_loop()
        future = loop.run_in_executor(None, contextvars.copy_context().run, function)
        # This keeps asyncio from logging an exception that another one has superseded.
        future.add_done_callback(asyncio.Future.exception)
        try:
            await call
            await asyncio.wait([future])
        finally:
            if not future.done():
                await asyncio.wait([future])
        return future.result()
