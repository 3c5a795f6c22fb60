"""Measures throughput and memory with many concurrent clients. Usage: load.py [SECONDS]"""

import subprocess
import sys
import time

import harness
import numpy as np
import sample_data
from harness import BIN, Server, Targets
from sample_data import WORK

MEMORY_MIB = 512


def run_load(
    server: Server, clients: int, seconds: int, *options: object
) -> tuple[float, list[float]]:
    """Returns the calls per second, and the server's peak RSS in MiB in each tenth of `seconds`."""
    flags = ("--clients", clients, "--seconds", seconds, *options)
    command = list(map(str, [BIN / "nearwell-load", server.address, "fashion", *flags]))
    server.read_and_reset_peak_rss()
    peaks = []
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        for _ in range(10):
            time.sleep(seconds / 10)
            peaks.append(server.read_and_reset_peak_rss() / 2**20)
        return float(process.communicate()[0]), peaks


def main(seconds: int) -> None:
    targets = Targets()
    with harness.start_temp_server(memory=f"{MEMORY_MIB}MiB") as server:
        np.save(WORK / "fashion.npy", sample_data.load_fashion().items)
        server.run("import", "fashion", WORK / "fashion.npy", "--metric", "l2")
        mixed_flags = ("--write-every", 100)
        rate_8_clients, _ = run_load(server, 8, max(seconds // 10, 10), *mixed_flags)
        rate_256_clients, peaks = run_load(server, 256, seconds, *mixed_flags)
        targets.check_speedup(
            "256 clients", 1e6 / rate_256_clients, "8 clients", 1e6 / rate_8_clients, 0.8
        )

        rate_1_writer, _ = run_load(server, 1, 10, "--write-every", 1)
        rate_16_writers, _ = run_load(server, 16, 10, "--write-every", 1)
        targets.check_speedup(
            "16 writers of single items", 1e6 / rate_16_writers, "1 writer", 1e6 / rate_1_writer, 4
        )
        upsert_rate, overload_peaks = run_load(
            server, 32, 15, "--write-every", 1, "--batch", 20_000
        )
        server.run("health")
    targets.print()
    print("Peak MiB in each tenth of the 256 clients' time:", *map(round, peaks))
    print(f"Peak while 32 clients send requests of 60 MiB: {max(overload_peaks):.0f} MiB")
    print(f"Of those, {upsert_rate:.2f} a second were stored.")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 600)
