"""Makes a call through gRPC, HTTP, the Python client or the command, from one description.

A call is described by its RPC and by arguments that are named as in the Python client. Each
interface encodes the call before it is timed, and decodes the reply afterwards.
"""

import http.client
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import grpc
import nearwell
import numpy as np
import orjson
from google.protobuf.message import Message
from harness import Server
from matrix_requests import Request, encode_json, encode_protobuf, generate_object_fields
from nearwell import _api

Arguments = dict[str, Any]


@dataclass(frozen=True)
class Rpc:
    command: str
    method: str  # Of nearwell.Collection, or else of nearwell.Client.
    answer_keys: tuple[str, ...] = ()  # The fields of the reply that the interfaces must agree on.
    get_python_answer: Callable[[Any], Any] = lambda result: ()  # Their values, row by row.


def _get_counts(result: Any) -> list[int]:
    if isinstance(result, int):
        return [result]
    return [sum(group.item_count for group in result), *(group.item_count for group in result)]


RPCS = {
    "CreateCollection": Rpc("create", "create"),
    "GetCollection": Rpc("describe", "describe", ("dimension",), lambda r: [r.dimension]),
    "ListCollections": Rpc(
        "list", "collections", ("collection",), lambda r: [c.collection for c in r]
    ),
    "DropCollection": Rpc("drop", "drop"),
    "RenameCollection": Rpc("rename", "rename"),
    "ListNodes": Rpc("nodes", "nodes", ("state",), lambda r: {node.state for node in r}),
    "Upsert": Rpc("import", "upsert"),
    "Update": Rpc("update", "update"),
    "Delete": Rpc("delete", "delete"),
    "Get": Rpc("get", "get", ("id",), lambda r: r.ids),
    "Export": Rpc("export", "export", ("id",), lambda r: r.ids),
    "List": Rpc("export", "list_items", ("id",), lambda r: r.ids),
    "Count": Rpc("count", "count", ("count",), _get_counts),
    "Search": Rpc("search", "search", ("id",), lambda r: r.ids),
    "SearchBatch": Rpc("search", "search_batch", ("id",), lambda r: np.ravel(r.ids)),
    "Join": Rpc("join", "join", ("a", "b"), lambda r: map("{} {}".format, r.a, r.b)),
    "Cluster": Rpc(
        "cluster", "cluster", ("id", "cluster"), lambda r: map("{} {}".format, r.ids, r.clusters)
    ),
    "Stem": Rpc("stem", "stem", ("stem",), list),
    "Optimize": Rpc("optimize", "optimize"),
    "Backup": Rpc("backup", "backup"),
    "Restore": Rpc("restore", "restore"),
}


@dataclass(frozen=True)
class Operation:
    """`run` is timed, and `get_answer` converts its result to values that can be compared."""

    run: Callable[[], Any]
    get_answer: Callable[[Any], Any] | None = None


def _find_values(node: Any, keys: tuple[str, ...]) -> Iterator[str]:
    """Yields the values of `keys` in each JSON object or message under `node` that has them all."""
    if isinstance(node, Message):
        node = {field.name: value for field, value in node.ListFields()}
    if isinstance(node, dict):
        if all(key in node for key in keys):
            yield " ".join(str(node[key]) for key in keys)
        node = [
            value for key, value in node.items() if key not in ("vector", "attributes", "options")
        ]
    for child in node:
        if not isinstance(child, str | bytes | int | float | None):
            yield from _find_values(child, keys)


def _find_json_values(rpc: str, lines: bytes) -> Iterator[str]:
    if keys := RPCS[rpc].answer_keys:
        yield from _find_values(map(orjson.loads, lines.splitlines()), keys)


def _build_items(arguments: Arguments) -> list[Request]:
    objects = arguments["objects"]
    ids = arguments.get("ids", map(str, range(len(objects))))
    items = [{"id": i} | each for i, each in zip(ids, generate_object_fields(objects), strict=True)]
    for name, values in arguments.get("attributes", {}).items():
        for item, value in zip(items, values, strict=True):
            item.setdefault("attributes", {})[name] = value
    return items


def _build_rpcs(rpc: str, arguments: Arguments) -> list[tuple[str, list[Request]]]:
    """Returns the RPCs that make a call, each with the messages that it sends."""
    names = {"limit": "page_size", "distances": "with_distances"}
    request = {names.get(name, name): value for name, value in arguments.items()}
    match rpc:
        case "Search":
            query = request.pop("query")
            rows = {k: [v] for k, v in query.items()} if isinstance(query, dict) else [query]
            request |= next(generate_object_fields(rows))
        case "SearchBatch":
            request["queries"] = list(generate_object_fields(request["queries"]))
        case "Backup":
            request = {"collection": request["collection"]}
        case "Restore":
            data, size = request.pop("path").read_bytes(), 1 << 20
            return [
                (rpc, [request | {"data": data[i : i + size]} for i in range(0, len(data), size)])
            ]
        case "Upsert":
            items, target = _build_items(request), {"collection": request["collection"]}
            options = {"condition": request["condition"]} if "condition" in request else {}
            size = 2000 if "vector" in items[0] else 20_000
            batches = (items[i : i + size] for i in range(0, len(items), size))
            rpcs = [(rpc, [target | options | {"items": batch}]) for batch in batches]
            return rpcs + [("Optimize", [target | {"new_items_only": True}])] * _is_import(
                arguments
            )
    return [(rpc, [request])]


def _is_import(arguments: Arguments) -> bool:
    """Returns whether a call stores a whole data set, which is then indexed, as `import` does."""
    return "objects" in arguments and "ids" not in arguments


def prepare_grpc(channel: grpc.Channel, rpc: str, arguments: Arguments) -> Operation:
    def prepare(name: str, requests: list[Request]) -> Callable[[], list[bytes]]:
        path, method = _api.METHODS[name]
        messages = [encode_protobuf(name, request) for request in requests]
        kinds = (
            "stream" if each else "unary"
            for each in (method.client_streaming, method.server_streaming)
        )
        stub = getattr(channel, "_".join(kinds))(path)

        def send() -> list[bytes]:
            reply = stub(iter(messages) if method.client_streaming else messages[0])
            return list(reply) if method.server_streaming else [reply]

        return send

    def get_answer(replies: list[bytes]) -> Iterator[str]:
        reply_type = _api.MESSAGE_CLASSES[_api.METHODS[rpc][1].output_type.lstrip(".")]
        if keys := RPCS[rpc].answer_keys:
            yield from _find_values(map(reply_type.FromString, replies), keys)

    senders = [prepare(*each) for each in _build_rpcs(rpc, arguments)]
    return Operation(lambda: [send() for send in senders][0], get_answer)


def prepare_http(address: str, rpc: str, arguments: Arguments) -> Operation:
    rpcs = _build_rpcs(rpc, arguments)
    posts = [(f"/v1/{name}", b"\n".join(map(encode_json, requests))) for name, requests in rpcs]
    connection = http.client.HTTPConnection(address)

    def post(path: str, body: bytes) -> bytes:
        connection.request("POST", path, body, {"Content-Type": "application/json"})
        response = connection.getresponse()
        lines = response.read()
        # A stream that fails after its first line has status 200, and ends with the error.
        assert response.status == 200 and b'{"error":' not in lines[-1000:], lines[-1000:]
        return lines

    return Operation(lambda: [post(*each) for each in posts][0], partial(_find_json_values, rpc))


def prepare_python(client: nearwell.Client, rpc: str, arguments: Arguments) -> Operation:
    method, options = RPCS[rpc].method, dict(arguments)
    names = [options.pop("collection")] if "collection" in options else []
    if not hasattr(nearwell.Collection, method):
        run = partial(getattr(client, method), *names, **options)
        return Operation(run, RPCS[rpc].get_python_answer)
    collection = client.collection(*names)

    def call() -> Any:
        collection.name = arguments["collection"]  # A rename in an earlier round changes it.
        result = getattr(collection, method)(**options)
        if _is_import(arguments):
            collection.optimize(new_items_only=True)
        # The client may defer decoding the columns that a caller would read.
        getattr(result, "vectors" if rpc in ("Get", "Export") else "ids", None)
        return result

    return Operation(call, RPCS[rpc].get_python_answer)


def _write_rows(directory: Path, objects: Any) -> Path:
    if isinstance(objects, np.ndarray):
        np.save(path := directory / "rows.npy", objects)
    else:
        (path := directory / "rows.txt").write_text("\n".join(objects))
    return path


def _format_object(value: Any) -> str:
    return value if isinstance(value, str) else ",".join(map(str, value))


def _build_command_arguments(directory: Path, arguments: Arguments) -> Iterator[object]:
    if "objects" in arguments and "ids" in arguments:
        path = directory / "rows.jsonl"
        path.write_bytes(b"\n".join(map(encode_json, _build_items(arguments))))
        arguments = {"collection": arguments["collection"], "path": path} | {
            name: value for name, value in arguments.items() if name == "condition"
        }
    for name, value in arguments.items():
        flag = "-k" if name == "k" else "--" + name.replace("_", "-")
        match name, value:
            case "collection" | "other" | "new_name" | "path", _:
                yield value
            case "ids" | "words", _:
                yield from value
            case "objects", _:
                yield _write_rows(directory, value)
            case "queries", _:
                yield from (flag, _write_rows(directory, value))
            case "distances", _:
                pass  # `describe` always samples them.
            case _, dict():
                yield from (f"{flag}={key}={_format_object(each)}" for key, each in value.items())
            case "query", _:
                yield f"--vector={_format_object(value)}"
            case _, True:
                yield flag
            case _:
                yield from (flag, value)


def prepare_command(server: Server, directory: Path, rpc: str, arguments: Arguments) -> Operation:
    words = [RPCS[rpc].command, *_build_command_arguments(directory, arguments)]
    command = server.build_command(*words, "--format", "jsonl")
    path = directory / "output"

    def run() -> None:
        with path.open("wb") as output:
            process = subprocess.run(
                command, stdin=subprocess.DEVNULL, stdout=output, stderr=subprocess.PIPE
            )
        assert process.returncode == 0, process.stderr

    return Operation(run, lambda _: _find_json_values(rpc, path.read_bytes()))
