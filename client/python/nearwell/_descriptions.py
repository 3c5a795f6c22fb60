"""Defines the descriptions of a collection and of a node."""

import dataclasses
from dataclasses import dataclass
from typing import Any

from nearwell._api import Message
from nearwell._results import message_to_dict


@dataclass(frozen=True)
class Description:
    """A collection's settings and statistics, as in the API's Collection message."""

    collection: str
    metric: str
    index: str
    options: dict[str, str]
    dimension: int
    items: int
    unindexed_items: int
    object_field: str
    segments: list[dict[str, Any]]
    distances: dict[str, Any] | None
    quota_trials: list[dict[str, Any]]
    error: str | None = None
    attributes: list[dict[str, Any]] = dataclasses.field(default_factory=list)
    fields: list[dict[str, Any]] = dataclasses.field(default_factory=list)
    target_trials: list[dict[str, Any]] = dataclasses.field(default_factory=list)
    shards: int = 0
    replicas: int = 0

    @staticmethod
    def _from_message(message: Message) -> "Description":
        values = message_to_dict(message)
        return Description(
            **{entry.name: values[entry.name] for entry in dataclasses.fields(Description)}
        )


@dataclass(frozen=True)
class Node:
    """A node of a cluster, as in the API's Node message. An unreachable one has no counts."""

    address: str
    state: str
    version: str
    assigned_shards: int | None
    warm_shards: int | None
    led_collections: int | None
    lag: int | None
    shards: list[int]

    @staticmethod
    def _from_message(message: Message) -> "Node":
        values = message_to_dict(message)
        values["shards"] = list(message.shards)
        return Node(**{entry.name: values[entry.name] for entry in dataclasses.fields(Node)})
