"""Benchmarks and verifies searches of fingerprints against Faiss, FPSim2 and RDKit."""

import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import faiss
import FPSim2
import harness
import molecules
import numpy as np
import rdkit
import sample_data
from harness import DATA, Targets, measure_seconds
from numpy.typing import NDArray
from rdkit import DataStructs
from sample_data import Fingerprints
from threadpoolctl import threadpool_limits

FAISS = "Faiss binary flat"


def write_fps(name: str, rows: NDArray[np.uint8]) -> Path:
    return harness.write_lines(f"{name}.fps", (row.tobytes().hex() for row in rows))


def import_fingerprints(metric: str, rows: NDArray[np.uint8], *indexes: str) -> None:
    """Imports `rows` into one collection per entry of `indexes`, named after that index."""
    items = write_fps("items", rows)
    with harness.start_temp_server() as server:
        for index in indexes:
            server.run("import", index, items, "--metric", metric, "--index", index)


def benchmark_hamming(targets: Targets) -> None:
    data = sample_data.generate_image_hashes()
    import_fingerprints("hamming", data.items, "auto", "scan")
    faiss_index = faiss.IndexBinaryFlat(256)
    faiss_index.add(data.items)
    results: list[NDArray[np.int32]] = []
    rows = np.split(data.queries, len(data.queries))
    with threadpool_limits(1):
        faiss_batched, faiss_single = (
            1e6 * measure_seconds(search) / len(rows)
            for search in (
                lambda: results.extend(faiss_index.search(data.queries, 10)),
                lambda: [faiss_index.search(row, 10) for row in rows],
            )
        )

    arguments = (write_fps("queries", data.queries), "--field", "bits", "--rounds", 3)
    scan = harness.time_search("engine", DATA, "scan", *arguments)
    single = harness.time_search("engine", DATA, "auto", *arguments)
    batched = harness.time_search("engine", DATA, "auto", *arguments, "--tile", 512)
    assert single.ids == batched.ids == scan.ids and batched.distances == results[0].tolist()
    workload = "`hamming`, 256 bits, 10-NN"
    targets.check_speedup(f"{workload}, one at a time", single.micros, FAISS, faiss_single, 2)
    targets.check_speedup(f"{workload}, batched", batched.micros, FAISS, faiss_batched, 2)
    targets.check_speedup(
        f"{workload}, batched", batched.micros, "`scan`, one at a time", scan.micros, 2
    )


def to_bit_vectors(rows: NDArray[np.uint8]) -> list[DataStructs.ExplicitBitVect]:
    return [DataStructs.CreateFromBinaryText(row.tobytes()) for row in rows]


def search_with_rdkit(data: Fingerprints) -> tuple[list[NDArray[np.void]], float]:
    """Returns each query's 10 nearest items and all others within 0.6, and RDKit's time."""
    items, neighbours, durations = to_bit_vectors(data.items), [], []
    for query in to_bit_vectors(data.queries):
        start = time.perf_counter()
        similarities = DataStructs.BulkTanimotoSimilarity(query, items)
        durations.append(time.perf_counter() - start)
        distances = 1 - np.array(similarities)
        ids = np.flatnonzero(distances <= max(0.6, np.partition(distances, 9)[9]) + 1e-12)
        records = np.rec.fromarrays([distances[ids], ids], dtype=[("distance", "f8"), ("id", "i8")])
        neighbours.append(np.sort(np.asarray(records)))
    return neighbours, 1e6 * statistics.mean(durations)


def benchmark_jaccard(targets: Targets) -> None:
    data = molecules.load_fingerprints()
    import_fingerprints("jaccard", data.items, "auto")
    arguments = ("engine", DATA, "auto", write_fps("queries", data.queries), "--field", "bits")
    queries = to_bit_vectors(data.queries)
    engine = molecules.create_fpsim2_engine(data.items)
    neighbours, rdkit_micros = search_with_rdkit(data)

    def compare(name: str, search: Callable[[Any], Any], k: int | None, radius: float) -> None:
        timing = harness.time_search(*arguments, *(("-k", k) if k else ("--radius", radius)))
        peer_micros = 1e6 * measure_seconds(lambda: list(map(search, queries)), 3) / len(queries)
        peer_hit_count = 0
        for query, reference, ids, distances in zip(
            queries, neighbours, timing.ids, timing.distances, strict=True
        ):
            expected = reference[reference["distance"] <= radius + 1e-12][:k]
            np.testing.assert_allclose(distances, expected["distance"], atol=1e-12)
            # This includes the items that tie with the last hit.
            allowed = reference["id"][reference["distance"] <= max(distances, default=0) + 1e-12]
            assert len(np.intersect1d(ids, allowed)) == len(ids)
            peer_hit_count += len(np.intersect1d(search(query)["mol_id"], allowed))
        hit_count = sum(map(len, timing.ids))
        mean_hit_count = harness.format_number(hit_count / len(queries))
        workload = f"`jaccard`, {len(data.items):,} molecules, {name} ({mean_hit_count} hits)"
        # FPSim2's top_k() misses some neighbours.
        peer_name = f"FPSim2, at recall {peer_hit_count / hit_count:.2f}"
        targets.check_speedup(workload, timing.micros, peer_name, peer_micros, 3)
        targets.check_speedup(workload, timing.micros, "RDKit bulk Tanimoto", rdkit_micros, 10)

    compare("within 0.3", partial(engine.similarity, threshold=0.7), None, 0.3)
    compare("within 0.6", partial(engine.similarity, threshold=0.4), None, 0.6)
    compare("10-NN", partial(engine.top_k, k=10, threshold=0), 10, 1)


def main() -> None:
    print(f"Faiss {faiss.__version__}, FPSim2 {FPSim2.__version__}, RDKit {rdkit.__version__}\n")
    targets = Targets()
    benchmark_hamming(targets)
    benchmark_jaccard(targets)
    targets.print()


if __name__ == "__main__":
    main()
