"""Runs a SearchBatch call, which after a failover resumes from its first unanswered query."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice

from nearwell import _api
from nearwell._api import Message
from nearwell._channel import RequestReader
from nearwell._connection import Connection
from nearwell._errors import Error
from nearwell._handle import MAX_REQUEST_BYTES

_MAX_QUERIES_PER_REQUEST = 1024

Queries = Iterable[dict[str, object]]


async def search_batch(
    connection: Connection,
    request_template: Message,
    generate_queries: Callable[[], Queries],
    inline: bool,
) -> list[Message]:
    """Returns a SearchResponse for each query. `generate_queries` is called for each attempt.

    `inline` says that the queries are quick to encode.
    """
    results: list[Message] = []
    first_query = 0
    partial_result = None

    def start_attempt() -> RequestReader:
        nonlocal first_query, partial_result
        first_query, partial_result = len(results), None
        requests = _generate_requests(
            request_template, islice(generate_queries(), first_query, None)
        )
        return partial(connection.runtime.run, partial(next, requests, None), inline=inline)

    try:
        with connection.call_bidirectional(
            "SearchBatch", start_attempt, results.__len__
        ) as replies:
            async for reply in replies:
                for answer in reply.answers[:]:
                    if partial_result is None:
                        partial_result = answer.result
                    else:
                        partial_result.MergeFrom(answer.result)
                    if not answer.continues:
                        results.append(partial_result)
                        partial_result = None
    except Error as error:
        raise (error._relocate(first_query, "query") if first_query else error) from None
    return results


def _generate_requests(request_template: Message, queries: Queries) -> Iterator[Message]:
    request, request_bytes = None, 0
    for members in queries:
        if request is None:
            request, request_bytes = _api.create_message("SearchBatchRequest"), 0
            request.CopyFrom(request_template)
        request_bytes += request.queries.add(**members).ByteSize()
        if len(request.queries) == _MAX_QUERIES_PER_REQUEST or request_bytes >= MAX_REQUEST_BYTES:
            yield request
            request = None
    if request is not None:
        yield request
