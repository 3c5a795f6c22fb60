"""Measures recall by quota on documents, for each zone ranking of a list of clusters."""

import random
from pathlib import Path

import documents
import harness
import numpy as np
import sample_data
from harness import Server
from matplotlib import pyplot as plt

RANKINGS = {
    "summary": 6,
    "distance": 1,
    "dynamic_beta": 5,
    "lower_bound": 4,
    "upper_bound": 3,
    "radius": 2,
}
# The paper's zones have 10 items, and it highlights a quota of 17%.
QUOTA_FRACTIONS = (0.105, 0.12, 0.14, 0.17, 0.25, 0.4, 0.6)
RESULT_COUNTS = (9, 16)
CENTRES = ("farthest", "random")


def run(server: Server, directory: Path) -> str:
    texts = documents.replace_non_ascii(sample_data.load_kernel_sections())
    query_indices = random.Random(sample_data.REPORTED_SEED).sample(range(len(texts)), 200)
    queries = documents.write_jsonl("queries", [texts[i] for i in query_indices])
    vectors = documents.compute_tfidf_matrix(texts)
    distances = np.sort(1 - (vectors[query_indices] @ vectors.T).toarray(), axis=None)
    nonzero_distances = distances[distances > 1e-12]

    figure, grid = plt.subplots(2, 2, figsize=(11, 7.5), sharey=True, layout="constrained")
    rows = {ranking: [f"`{ranking}`"] for ranking in RANKINGS}
    header = ["Recall at a quota of 17%"]
    for centres, panels in zip(CENTRES, grid, strict=True):
        flags = ("--option", f"centres={centres}", "--option", "zone_size=10")
        items = documents.write_jsonl("items", texts)
        server.run(
            "import", "trial", items, "--metric", "tfidf", "--index", "list_of_clusters", *flags
        )
        for result_count, axes in zip(RESULT_COUNTS, panels, strict=True):
            # The radius is midway between two distances, so that rounding cannot change the hits.
            radius = np.unique(
                nonzero_distances[result_count * len(query_indices) :][:1000].round(9)
            )[:2].mean()
            header.append(f"`{centres}`, {result_count} results")
            for ranking, number in RANKINGS.items():
                recalls = []
                for quota_fraction in QUOTA_FRACTIONS:
                    limits = ("--radius", radius, "--quota", int(quota_fraction * len(texts)))
                    options = ("--field", "text", "--ranking", number, "--rounds", 1)
                    timing = harness.time_search(
                        "batch", server.address, "trial", queries, *limits, *options
                    )
                    hit_count = sum(
                        distance > 1e-12 for hits in timing.distances for distance in hits
                    )
                    recalls.append(hit_count / (nonzero_distances <= radius).sum())
                    if quota_fraction == 0.17:
                        rows[ranking].append(f"{recalls[-1]:.3f}")
                axes.plot(
                    100 * np.array(QUOTA_FRACTIONS), recalls, "o-", label=ranking, markersize=4
                )
            axes.set(title=f"{centres} centres, {result_count} results a query", ylim=(0, 1.03))
            axes.set(xlabel="quota, % of the documents", ylabel="recall")
            axes.grid(alpha=0.3)
        server.run("drop", "trial")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=6)
    figure.savefig(directory / "zones.png", dpi=80)
    return harness.format_table(header, list(rows.values()))
