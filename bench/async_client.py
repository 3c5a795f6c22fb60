"""Benchmarks AsyncClient with 64 calls in flight against 64 threads that share a Client."""

import asyncio
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import nearwell
import numpy as np
from harness import Targets, start_temp_server

CONCURRENCY = 64
ROUNDS = 7
POINTS = np.random.default_rng(0).standard_normal((2000, 32), np.float32)


@dataclass(frozen=True)
class Workload:
    """`call` takes either kind of collection and a row. `summarize` makes a result comparable."""

    name: str
    calls_per_worker: int
    call: Callable[[Any, int], Any]
    summarize: Callable[[Any], object]

    def list_rows(self, worker: int) -> list[int]:
        first_row = worker * self.calls_per_worker
        return [row % len(POINTS) for row in range(first_row, first_row + self.calls_per_worker)]


WORKLOADS = [
    Workload(
        "search", 100, lambda points, row: points.search(POINTS[row], k=10), lambda hits: hits.ids
    ),
    Workload(
        "search_batch of 8",
        20,
        lambda points, row: points.search_batch(POINTS[row : row + 8], k=10),
        lambda answers: answers.ids.tolist(),
    ),
    Workload("get", 40, lambda points, row: points.get(row), lambda items: items.vectors.tolist()),
    Workload("upsert", 20, lambda points, row: points.upsert(POINTS[row : row + 1], [row]), int),
]


def run_threads(
    executor: ThreadPoolExecutor, points: nearwell.Collection, workload: Workload
) -> list[list[Any]]:
    def run_worker(worker: int) -> list[Any]:
        return [workload.call(points, row) for row in workload.list_rows(worker)]

    return list(executor.map(run_worker, range(CONCURRENCY)))


async def run_tasks(points: nearwell.AsyncCollection, workload: Workload) -> list[list[Any]]:
    async def run_worker(worker: int) -> list[Any]:
        return [await workload.call(points, row) for row in workload.list_rows(worker)]

    return await asyncio.gather(*map(run_worker, range(CONCURRENCY)))


def time_variants(workload: Workload, *variants: Callable[[], list[list[Any]]]) -> list[float]:
    """Returns each variant's median microseconds per call, after checking that they agree."""
    durations: list[list[float]] = [[] for _ in variants]
    for _ in range(ROUNDS):
        summaries = []
        for variant, variant_durations in zip(variants, durations, strict=True):
            start_time = time.perf_counter()
            results = variant()
            variant_durations.append(time.perf_counter() - start_time)
            summaries.append([list(map(workload.summarize, worker)) for worker in results])
        if any(summary != summaries[0] for summary in summaries):
            raise RuntimeError(f"the clients' results of {workload.name} differ")
    call_count = CONCURRENCY * workload.calls_per_worker
    return [statistics.median(values) / call_count * 1e6 for values in durations]


def main() -> None:
    targets = Targets()
    with (
        start_temp_server() as server,
        nearwell.Client(server.address) as client,
        ThreadPoolExecutor(CONCURRENCY) as executor,
        asyncio.Runner() as runner,
    ):
        points = client.create("points", "l2")
        points.upsert(POINTS)
        points.optimize()
        async_client = nearwell.AsyncClient(server.address)
        async_points = runner.run(async_client.collection("points"))

        def compare_clients(workload: Workload) -> None:
            task_micros, thread_micros = time_variants(
                workload,
                lambda: runner.run(run_tasks(async_points, workload)),
                lambda: run_threads(executor, points, workload),
            )
            name = f"AsyncClient, {CONCURRENCY} in flight: {workload.name}"
            targets.check_ratio(name, task_micros, f"{CONCURRENCY} threads", thread_micros, 1)

        for workload in WORKLOADS:
            compare_clients(workload)
        runner.run(async_client.close())
    targets.print()


if __name__ == "__main__":
    main()
