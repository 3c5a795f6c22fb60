"""Encodes requests, which are dicts with NumPy vectors, for gRPC and for HTTP."""

import base64
from collections.abc import Iterator
from typing import Any

import numpy as np
import orjson
from matrix_data import Objects
from nearwell import _api, _sparse

Request = dict[str, Any]


def generate_object_fields(objects: Objects, text_field: str = "text") -> Iterator[Request]:
    """Yields the fields of a Query or an Item that hold each of `objects`."""
    if isinstance(objects, dict):
        for row in zip(*map(generate_object_fields, objects.values()), strict=True):
            yield {
                "clauses": [{"field": name} | each for name, each in zip(objects, row, strict=True)]
            }
    elif _sparse.is_scipy_sparse(objects):
        yield from ({"sparse": row} for row in _sparse.encode_sparse_rows(objects))
    else:
        yield from ({text_field if isinstance(row, str) else "vector": row} for row in objects)


def _pack_vectors(value: Any) -> Any:
    """Replaces vectors with their bytes, which the client's message classes expect."""
    if isinstance(value, dict):
        return {key: _pack_vectors(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_pack_vectors, value))
    return value.tobytes() if isinstance(value, np.ndarray) else value


def encode_protobuf(rpc: str, request: Request) -> bytes:
    return bytes(_api.create_message(f"{rpc}Request", **_pack_vectors(request)).SerializeToString())


def encode_json(request: Request) -> bytes:
    def encode_bytes(value: bytes) -> str:
        return base64.b64encode(value).decode()

    return bytes(orjson.dumps(request, encode_bytes, orjson.OPT_SERIALIZE_NUMPY))
