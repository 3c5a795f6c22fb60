"""Runs Nearwell's programs for the benchmarks, and prints their tables."""

import itertools
import json
import os
import re
import shutil
import statistics
import subprocess
import time
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
from sample_data import ROOT, WORK, Matrix

BIN = ROOT / "build" / "bin"
DATA = WORK / "data"
HAS_AVX512 = "avx512f" in Path("/proc/cpuinfo").read_text()

Case = TypeVar("Case")


@dataclass(frozen=True)
class Timing:
    """The result of one nearwell-bench run. Times and counters are per query."""

    micros: float
    engine_micros: float
    examined: float
    measured: float
    pages: float
    seeks: float
    p99: float  # The 99th percentile latency of unary calls, in microseconds.
    ids: list[list[int]]
    distances: list[list[float]]


@dataclass(frozen=True)
class Server:
    address: str
    pid: int
    http_address: str = ""

    def build_command(self, *arguments: object) -> list[str]:
        return list(map(str, [BIN / "nearwell", "--server", self.address, *arguments]))

    def run(self, *arguments: object) -> str:
        """Runs the CLI and returns stdout. stdin is not a terminal, so `drop` does not prompt."""
        return subprocess.run(
            self.build_command(*arguments),
            check=True,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            text=True,
        ).stdout

    def read_resident_bytes(self, field: str = "VmRSS") -> int:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.split(f"{field}:")[1].split()[0]) * 1024

    def read_and_reset_peak_rss(self) -> int:
        """Returns the peak resident set size in bytes since the previous call."""
        peak = self.read_resident_bytes("VmHWM")
        Path(f"/proc/{self.pid}/clear_refs").write_text("5")
        return peak


@contextmanager
def start_process(*command: object) -> Iterator[Server]:
    with subprocess.Popen(list(map(str, command)), stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stderr is not None
            line = process.stderr.readline()
            if http_address := re.search(r"http on (\S+)", line):
                line = process.stderr.readline()
            address = re.search(r"listening on (\S+)", line)
            if address is None:
                raise RuntimeError(f"the server did not start: {line}")
            yield Server(address[1], process.pid, http_address[1] if http_address else "")
        finally:
            process.terminate()


@contextmanager
def start_server(
    data: Path, threads: int, memory: str = "2GiB", programs: Path = BIN, http: bool = False
) -> Iterator[Server]:
    flags = ["--threads", threads, "--memory", memory, "--listen", "127.0.0.1:0"]
    flags += ["--http", "127.0.0.1:0"] if http else []
    with start_process(programs / "nearwell-server", "--data", data, *flags) as server:
        yield server


@contextmanager
def start_temp_server(
    threads: int = 2, memory: str = "2GiB", http: bool = False
) -> Iterator[Server]:
    """Deletes DATA and starts a server on it."""
    shutil.rmtree(DATA, ignore_errors=True)
    with start_server(DATA, threads, memory, http=http) as server:
        yield server


@contextmanager
def discard_output() -> Iterator[None]:
    """Redirects the descriptors of stdout and stderr, so that a library cannot break a table."""
    originals = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    try:
        with Path(os.devnull).open("wb") as null:
            for descriptor in originals:
                os.dup2(null.fileno(), descriptor)
        yield
    finally:
        for descriptor, original in originals.items():
            os.dup2(original, descriptor)
            os.close(original)


def save_npy(name: str, rows: Matrix) -> Path:
    np.save(path := WORK / f"{name}.npy", rows)
    return path


def write_lines(file_name: str, lines: Iterable[str]) -> Path:
    with (path := WORK / file_name).open("w") as output:
        output.writelines(line + "\n" for line in lines)
    return path


def time_search(*arguments: object, programs: Path = BIN) -> Timing:
    command = list(map(str, [programs / "nearwell-bench", *arguments]))
    return Timing(**json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout))


def get_median_timing(timings: Iterable[Timing]) -> Timing:
    """Returns the run with the median time.

    Callers interleave the runs of their variants, so that a temporary slowdown of the machine
    affects all of them.
    """
    ordered = sorted(timings, key=lambda timing: timing.micros)
    return ordered[len(ordered) // 2]


def time_empty_call(queries: Path, *options: object) -> float:
    """Returns the microseconds per call to a no-op gRPC server."""
    with start_process(BIN / "nearwell-bench", "serve-nothing", "127.0.0.1:0") as noop_server:
        return time_search("empty", noop_server.address, "none", queries, *options).micros


def measure_seconds(function: Callable[[], object], rounds: int = 1) -> float:
    """Returns the median duration of `rounds` calls to `function`, in seconds."""
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def get_directory_bytes(directory: Path) -> int:
    return sum(file.stat().st_size for file in directory.rglob("*") if file.is_file())


def format_number(value: float) -> str:
    """Formats `value` as an integer from 100 up, and with three significant digits below that."""
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _format_row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |\n"


def format_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "".join(map(_format_row, [header, ["---"] * len(header), *rows]))


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Prints a Markdown table, flushing each row as `rows` yields it."""
    for row in itertools.chain([header, ["---"] * len(header)], rows):
        print(_format_row(row), end="", flush=True)
    print(flush=True)


def generate_rows(
    cases: dict[str, Case], measure: Callable[[Case], list[str]], failures: list[str]
) -> Iterator[list[str]]:
    """Yields each case's name and measurements. One that raises is added to `failures` instead."""
    for name, case in cases.items():
        try:
            yield [name, *measure(case)]
        except Exception:
            failures.append(f"{name}: {traceback.format_exc()}")


class Targets:
    """Collects ratios of measurements to baselines, each with its target."""

    def __init__(self) -> None:
        self._rows: list[list[str]] = []

    def check_speedup(
        self,
        workload: str,
        measured: float,
        baseline: str,
        baseline_value: float,
        target: float | None,
        unit: str = "us",
    ) -> None:
        """Adds a row that meets its target if `baseline_value / measured >= target`."""
        ratio = baseline_value / measured
        target_text = (
            "" if target is None else f"{target:,g}x" + ("" if ratio >= target else " **missed**")
        )
        self._add(
            workload,
            measured,
            baseline,
            baseline_value,
            unit,
            f"{format_number(ratio)}x faster",
            target_text,
        )

    def check_ratio(
        self,
        workload: str,
        measured: float,
        baseline: str,
        baseline_value: float,
        target: float,
        unit: str = "us",
    ) -> None:
        """Adds a row that meets its target if `measured / baseline_value <= target`."""
        ratio = measured / baseline_value
        target_text = f"at most {target:g}x" + ("" if ratio <= target else " **missed**")
        self._add(
            workload,
            measured,
            baseline,
            baseline_value,
            unit,
            f"{format_number(ratio)}x",
            target_text,
        )

    def _add(
        self,
        workload: str,
        measured: float,
        baseline: str,
        baseline_value: float,
        unit: str,
        ratio: str,
        target_text: str,
    ) -> None:
        self._rows.append(
            [
                workload,
                f"{format_number(measured)} {unit}",
                f"{baseline}: {format_number(baseline_value)} {unit}",
                ratio,
                target_text,
            ]
        )

    def format_table(self) -> str:
        return format_table(["Work", "Nearwell", "Baseline", "Ratio", "Target"], self._rows)

    def print(self) -> None:
        print(self.format_table(), flush=True)
