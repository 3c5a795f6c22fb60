"""Times each call of the matrix through every interface, and checks that their answers agree."""

import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import grpc
import matrix_interfaces as interfaces
import nearwell
from distributed import MEMORY, wait_until_idle
from distributed_cluster import Cluster
from harness import format_number, generate_rows, print_table, start_server
from matrix_calls import Call, generate_calls, load_collection
from matrix_interfaces import Arguments, Operation
from sample_data import WORK

# A call is repeated this often, but not once its rounds and their set-up have taken this long.
MAX_ROUND_COUNT, MAX_SECONDS = 21, 0.3
# The first round may fill caches, so a second follows unless the first takes longer than this.
MAX_WARM_UP_MILLIS = 2000

# The function that prepares a call, and a client of the same server.
Interface = tuple[Callable[[str, Arguments], Operation], nearwell.Client]


def _measure(operation: Operation, set_up: Callable[[], object]) -> tuple[float, list[str] | None]:
    """Returns the median milliseconds and the sorted answer. `set_up` runs between rounds."""
    times: list[float] = []
    deadline = time.perf_counter() + MAX_SECONDS
    while True:
        start = time.perf_counter()
        result = operation.run()
        times.append(1e3 * (time.perf_counter() - start))
        is_warm = len(times) > 1 or times[0] > MAX_WARM_UP_MILLIS
        if len(times) == MAX_ROUND_COUNT or (is_warm and time.perf_counter() > deadline):
            break
        del result
        set_up()
    answer = sorted(map(str, operation.get_answer(result))) if operation.get_answer else None
    return statistics.median_low(times), answer


def _time_call(interfaces_by_name: dict[str, Interface], call: Call) -> list[str]:
    columns, answers = [], {}
    for name, (prepare, client) in interfaces_by_name.items():
        call.set_up(client)
        operation = prepare(call.rpc, call.arguments)
        millis, answers[name] = _measure(operation, partial(call.set_up, client))
        assert call.has_succeeded(client), f"the call through {name} had no effect"
        columns.append(format_number(millis))
    columns.append("")
    if call.make_peer:
        peer = call.make_peer()
        peer.set_up()
        millis, answer = _measure(peer.operation, peer.set_up)
        columns[-1] = f"{peer.name}: {format_number(millis * peer.time_scale)}"
        if answer is not None:
            answers[peer.name] = answer
    expected = answers["gRPC"]
    assert expected or not interfaces.RPCS[call.rpc].answer_keys, "the answer is empty"
    differing = [name for name, answer in answers.items() if answer != expected]
    assert not differing, f"the answers of {differing} differ from that of gRPC"
    return columns


def time_calls(item_count: int, keywords: list[str], failures: list[str]) -> None:
    """Prints the table of the calls whose names contain every one of `keywords`."""
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=WORK)))
        all_calls = generate_calls(item_count, directory)
        calls = {c.name: c for c in all_calls if all(word in c.name for word in keywords)}
        server = stack.enter_context(start_server(directory / "data", 2, MEMORY, http=True))
        flags = ["--threads", 2, "--memory", MEMORY]
        cluster = stack.enter_context(Cluster(3, flags, parent_directory=directory))
        channel = stack.enter_context(grpc.insecure_channel(server.address))
        client = stack.enter_context(nearwell.Client(server.address))
        cluster_client = stack.enter_context(nearwell.Client(cluster.addresses))
        interfaces_by_name: dict[str, Interface] = {
            "gRPC": (partial(interfaces.prepare_grpc, channel), client),
            "HTTP": (partial(interfaces.prepare_http, server.http_address), client),
            "Python": (partial(interfaces.prepare_python, client), client),
            "Command": (partial(interfaces.prepare_command, server, directory), client),
            "Cluster": (partial(interfaces.prepare_python, cluster_client), cluster_client),
        }
        names = {
            c.arguments.get(key, "vectors")
            for c in calls.values()
            for key in ("collection", "other")
        }
        for name in sorted(names):
            for each_client in client, cluster_client:
                load_collection(each_client, name, item_count)
        wait_until_idle([server.pid, *cluster.pids])
        header = [f"{item_count:,} items, ms", *interfaces_by_name, "Peer"]
        print_table(header, generate_rows(calls, partial(_time_call, interfaces_by_name), failures))
