"""Defines an exception type for each status code that a call can fail with."""

import warnings
from collections.abc import Iterable
from typing import Self


class RequestWarning(UserWarning):
    """The server found a likely mistake in a request, such as an attribute that no item has."""


def report_warnings(texts: Iterable[str]) -> None:
    for text in texts:
        warnings.warn(text, RequestWarning, stacklevel=2)


class Error(Exception):
    """The base class of the client's exceptions. An attribute that does not apply is None.

    Attributes:
        reason: The server's identifier of the cause, such as "DIMENSION_MISMATCH". It is None if
            the error did not come from the server.
        field: The path of the offending request field, such as "items[3].vector".
        index: The position of the offending row, id, query or word in the caller's input.
        id: The id of the offending item.
        retry_delay: The seconds to wait before the call, which had no effect, is sent again.
    """

    def __init__(
        self,
        *args: object,
        reason: str | None = None,
        field: str | None = None,
        index: int | None = None,
        id: str | None = None,
        retry_delay: float | None = None,
    ) -> None:
        super().__init__(*args)
        self.reason = reason
        self.field = field
        self.index = index
        self.id = id
        self.retry_delay = retry_delay
        # The server's description of the cause, without the location that the message starts with.
        self._description: str | None = None

    def _set_message(self, message: str) -> Self:
        self.args = (message,)
        return self

    def _relocate(self, batch_offset: int, element_name: str) -> Self:
        """Makes a location within a request relative to the caller's whole input.

        `batch_offset` is the number of elements in earlier requests, and `element_name` is the
        message's term for an element, such as "row".
        """
        if self.index is None or self.field is None:
            return self
        self.field = self.field.replace(f"[{self.index}]", f"[{batch_offset + self.index}]", 1)
        self.index += batch_offset
        id_suffix = "" if self.id is None else f" (id {self.id!r:.100})"
        return self._set_message(f"{element_name} {self.index}{id_suffix}: {self._description}")


class InvalidArgument(Error, ValueError):
    """An argument or an input row is invalid."""


class NotFound(Error, LookupError):
    """The collection, or the item that a query's id refers to, does not exist."""


class AlreadyExists(Error):
    """The collection name is in use, or a row-number id already holds different content."""


class FailedPrecondition(Error):
    """An item did not pass a write's `condition`, or the write contradicts the collection."""


class Aborted(Error):
    """The page token of a paginated search expired. The search can be repeated."""


class Unauthenticated(Error):
    """The token is missing or invalid."""


class PermissionDenied(Error):
    """The token is read-only, or does not cover the collection."""


class ResourceExhausted(Error):
    """The request is too large, or the server has insufficient memory or disk space."""


class Busy(ResourceExhausted):
    """The server is overloaded, and rejected the request without executing it."""


class Unavailable(Error, ConnectionError):
    """The server is unreachable, or its storage has failed.

    A write had no effect if `retry_delay` is set, or if the client has several addresses and
    `reason` is not "OUTCOME_UNKNOWN". Otherwise it may take effect.
    """


class DeadlineExceeded(Error, TimeoutError):
    """The call exceeded the client's `timeout`. The outcome of a write is unknown."""


class DataLoss(Error):
    """The server detected corrupted data, and did not return it."""
