"""The Python client of Nearwell, a server for exact similarity search."""

from nearwell._async_collection import AsyncCollection
from nearwell._bulk_results import Clustering, Pairs
from nearwell._client import AsyncClient, Client
from nearwell._collection import Collection
from nearwell._descriptions import Description, Node
from nearwell._errors import (
    Aborted,
    AlreadyExists,
    Busy,
    DataLoss,
    DeadlineExceeded,
    Error,
    FailedPrecondition,
    InvalidArgument,
    NotFound,
    PermissionDenied,
    RequestWarning,
    ResourceExhausted,
    Unauthenticated,
    Unavailable,
)
from nearwell._fields import Clause
from nearwell._results import (
    Answer,
    Answers,
    Group,
    Hit,
    Item,
    Items,
    Progress,
    SkippedRow,
    Stats,
    UpsertResult,
)
from nearwell._sparse import SparseVector
from nearwell._values import literal

__all__ = [
    "Aborted",
    "AlreadyExists",
    "Answer",
    "Answers",
    "AsyncClient",
    "AsyncCollection",
    "Busy",
    "Clause",
    "Client",
    "Clustering",
    "Collection",
    "DataLoss",
    "DeadlineExceeded",
    "Description",
    "Error",
    "FailedPrecondition",
    "Group",
    "Hit",
    "InvalidArgument",
    "Item",
    "Items",
    "Node",
    "NotFound",
    "Pairs",
    "PermissionDenied",
    "Progress",
    "RequestWarning",
    "ResourceExhausted",
    "SkippedRow",
    "SparseVector",
    "Stats",
    "Unauthenticated",
    "Unavailable",
    "UpsertResult",
    "literal",
]
