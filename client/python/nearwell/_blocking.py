"""Derives blocking functions from coroutine functions.

Each call of the client is written once, as a coroutine. For Client, its channel and its runtime
block instead of suspending, so the coroutine finishes in one step and needs no event loop.
"""

import functools
import inspect
import sys
from collections.abc import AsyncGenerator, Callable, Coroutine, Generator
from typing import Any, Concatenate, ParamSpec, TypeVar

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")
Wrapper = TypeVar("Wrapper")


def run_to_completion(coroutine: Coroutine[Any, Any, Result]) -> Result:
    """Returns the result of `coroutine`, which must not suspend."""
    try:
        coroutine.send(None)
    except StopIteration as stop:
        result: Result = stop.value
        return result
    coroutine.close()
    raise RuntimeError(f"{coroutine!r} suspended in a blocking call")


def make_blocking(
    method: Callable[Concatenate[Any, Parameters], Coroutine[Any, Any, Result]],
) -> Callable[Concatenate[Any, Parameters], Result]:
    """Returns a method that runs `method` on `self._calls`, with its signature and docstring."""

    @functools.wraps(method)
    def call(self: Any, /, *args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        return run_to_completion(method(self._calls, *args, **kwargs))

    return call


def make_blocking_factory(
    method: Callable[Concatenate[Any, Parameters], Coroutine[Any, Any, Result]],
    wrapper_type: Callable[[Result], Wrapper],
) -> Callable[Concatenate[Any, Parameters], Wrapper]:
    """Acts as `make_blocking`, for a method whose result is returned in a `wrapper_type`."""

    @functools.wraps(method)
    def call(self: Any, /, *args: Parameters.args, **kwargs: Parameters.kwargs) -> Wrapper:
        return wrapper_type(run_to_completion(method(self._calls, *args, **kwargs)))

    _set_return_annotation(call, wrapper_type)
    return call


def make_blocking_generator(
    method: Callable[Concatenate[Any, Parameters], AsyncGenerator[Result, None]],
) -> Callable[Concatenate[Any, Parameters], Generator[Result, None, None]]:
    """Acts as `make_blocking`, for an asynchronous generator."""

    @functools.wraps(method)
    def generate(
        self: Any, /, *args: Parameters.args, **kwargs: Parameters.kwargs
    ) -> Generator[Result, None, None]:
        generator = method(self._calls, *args, **kwargs)
        # The first step would register the generator with any running event loop, which would
        # close it at shutdown, and so end the iteration early without an error.
        hooks = sys.get_asyncgen_hooks()
        sys.set_asyncgen_hooks(None, None)
        step = generator.asend(None)
        sys.set_asyncgen_hooks(*hooks)
        try:
            while True:
                yield run_to_completion(step)
                step = generator.asend(None)
        except StopAsyncIteration:
            return
        finally:
            run_to_completion(generator.aclose())

    result_type, _ = method.__annotations__["return"].__args__
    _set_return_annotation(generate, Generator[result_type, None, None])  # type: ignore[valid-type]
    return generate


def _set_return_annotation(function: Any, annotation: object) -> None:
    function.__signature__ = inspect.signature(function).replace(return_annotation=annotation)
