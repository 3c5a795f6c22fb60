"""Runs calls under a filter expression, with the semantics that the frameworks expect.

The server refuses a comparison that cannot match, such as a string literal for an attribute of
numbers. To a framework that comparison is false. So a call that is refused is repeated without it.
"""

from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from nearwell import AsyncCollection, InvalidArgument, Items
from nearwell._adapters.filters import (
    RANGE_OPERATORS,
    ClientTest,
    Comparison,
    Expression,
    Junction,
    Negation,
    Path,
    create_filter_error,
    format_filter,
    match_all,
    match_any,
    match_ids,
    match_present,
    negate,
)

Result = TypeVar("Result")

_PAGE_SIZE = 2000


async def call_with_filter(
    collection: AsyncCollection, expression: Expression, call: Callable[..., Awaitable[Result]]
) -> Result:
    """Returns the result of `call(filter=...)` for the items that match `expression`."""
    if expression is True:
        return await call(filter=None)
    expression = await _replace_leaves(expression, partial(_evaluate_client_test, collection))
    try:
        return await call(filter=format_filter(expression))
    except InvalidArgument as error:
        if error.field != "filter":
            raise
        pruned = await _replace_leaves(expression, partial(_prune_comparison, collection))
        if pruned == expression:
            raise
    return await call(filter=format_filter(pruned))


async def write_with_filter(
    collection: AsyncCollection, expression: Expression, write: Callable[..., Awaitable[int]]
) -> int:
    """Runs a delete or an update, unless `expression` would leave it without a filter."""

    async def write_matches(filter: str | None) -> int:
        if filter is None:
            raise create_filter_error(
                "refusing to change every document, because the filter is empty, or it only "
                "excludes a key or a type of value that no document has"
            )
        return await write(filter=filter)

    return await call_with_filter(collection, expression, write_matches)


async def scan_items(collection: AsyncCollection, expression: Expression) -> AsyncIterator[Items]:
    """Yields the items that match `expression`, without embeddings and a page at a time."""

    async def list_first_page(filter: str | None) -> tuple[str | None, Items]:
        return filter, await collection.list_items(filter=filter, limit=_PAGE_SIZE)

    filter_text, page = await call_with_filter(collection, expression, list_first_page)
    yield page
    while page.next_page_token:
        page = await collection.list_items(
            filter=filter_text, limit=_PAGE_SIZE, page_token=page.next_page_token
        )
        yield page


async def _replace_leaves(
    expression: Expression, replace_leaf: Callable[[Expression], Awaitable[Expression]]
) -> Expression:
    if isinstance(expression, Negation):
        return negate(await _replace_leaves(expression.operand, replace_leaf))
    if isinstance(expression, Junction):
        operands = [await _replace_leaves(each, replace_leaf) for each in expression.operands]
        return match_all(operands) if expression.operator == "AND" else match_any(operands)
    return await replace_leaf(expression)


async def _evaluate_client_test(collection: AsyncCollection, leaf: Expression) -> Expression:
    """Replaces a ClientTest by the ids that pass it or by those that fail, whichever are fewer."""
    if not isinstance(leaf, ClientTest):
        return leaf
    passed_ids: list[str] = []
    failed_ids: list[str] = []
    async for page in scan_items(collection, leaf.candidates):
        for item_id, attributes in zip(page.ids, page.attributes, strict=True):
            has_passed = leaf.predicate(_get_value(attributes, leaf.path))
            (passed_ids if has_passed else failed_ids).append(item_id)
    if len(passed_ids) <= len(failed_ids):
        return match_ids(passed_ids)
    return match_all([leaf.candidates, negate(match_ids(failed_ids))])


def _get_value(value: Any, path: Path) -> Any:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


async def _prune_comparison(collection: AsyncCollection, leaf: Expression) -> Expression:
    """Returns `leaf` without the literals that the server refuses, or False if none remains.

    A range keeps a bound of the wrong type, which is an error in the frameworks too.
    """
    if not isinstance(leaf, Comparison) or await _is_accepted(collection, leaf):
        return leaf
    if not await _is_accepted(collection, match_present(leaf.path)):
        return False
    if leaf.operator in RANGE_OPERATORS:
        return leaf
    literals = await _find_accepted_literals(collection, leaf)
    return replace(leaf, literals=literals) if literals else False


async def _find_accepted_literals(
    collection: AsyncCollection, refused: Comparison
) -> tuple[str, ...]:
    """Bisects the literals of a comparison that the server has refused."""
    middle = len(refused.literals) // 2
    accepted: tuple[str, ...] = ()
    for literals in (refused.literals[:middle], refused.literals[middle:]) if middle else ():
        half = replace(refused, literals=literals)
        is_accepted = await _is_accepted(collection, half)
        accepted += literals if is_accepted else await _find_accepted_literals(collection, half)
    return accepted


async def _is_accepted(collection: AsyncCollection, comparison: Expression) -> bool:
    try:
        await collection.count(filter=format_filter(comparison))
    except InvalidArgument:
        return False
    return True
