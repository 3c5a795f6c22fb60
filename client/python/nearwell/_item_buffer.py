"""Defines ItemBuffer, which gathers the replies of Get and Export."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import Any

from nearwell._api import Message
from nearwell._decoding import decode_matrix
from nearwell._results import Items


class _ChainedMessages(Sequence[Message]):
    """The items of several replies. Only indexing keeps a Python object for each of them."""

    def __init__(self, batches: list[Sequence[Message]]) -> None:
        self._batches = batches
        self._count = sum(map(len, batches))

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Message]:
        return chain.from_iterable(self._batches)

    def __getitem__(self, index: int | slice) -> Any:
        return self._list[index]

    @cached_property
    def _list(self) -> list[Message]:
        return list(self)


class ItemBuffer:
    """Moves each reply's vectors into one matrix as it arrives, so that they are held only once."""

    def __init__(self) -> None:
        self._batches: list[Sequence[Message]] = []
        self._vector_bytes = bytearray()

    def add_reply(self, reply: Message) -> None:
        # Either every item of a collection has a vector, or none has.
        if reply.items and reply.items[0].vector:
            vector_bytes = self._vector_bytes
            for item in reply.items:
                vector_bytes += item.vector
                item.ClearField("vector")
            # Protobuf frees a cleared field only together with its message.
            reply = type(reply).FromString(reply.SerializeToString())
        self._batches.append(reply.items)

    def create_items(self, field_names: Iterable[str]) -> Items:
        messages = _ChainedMessages(self._batches)
        matrix = decode_matrix(self._vector_bytes, len(messages)) if self._vector_bytes else None
        return Items(messages, None, field_names, matrix)
