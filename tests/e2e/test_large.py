"""Tests a collection larger than the server's memory, and a search's I/O statistics."""

import random

from programs import SANITIZED, ServerTest

DIMENSION = 1024
ROW_COUNT = 4096  # 16 MiB.


class LargeTest(ServerTest):
    memory = "32MiB"

    def test_serves_collection_eight_times_larger_than_memory(self):
        initial_rss_mib = self.get_peak_rss_mib()
        rng = random.Random(1)
        values = [rng.random() for _ in range(ROW_COUNT + DIMENSION)]
        rows = [values[i : i + DIMENSION] for i in range(ROW_COUNT)]
        self.run_cli("import", "big", *[self.write_npy("a.npy", rows)] * 16, "--metric", "l2")
        self.run_cli("import", "one", self.write_npy("b.npy", rows[7:8]), "--metric", "l2")
        duplicate_ids = sorted(str(7 + i * ROW_COUNT) for i in range(16))

        (answer,) = self.run_cli_jsonl("search", "big", "--id", 7, "-k", 16)
        self.assertEqual([hit["id"] for hit in answer["hits"]], duplicate_ids)
        self.assertGreater(answer["stats"]["disk_pages"], 0)
        pairs = self.run_cli_jsonl("join", "big", "one", "--radius", 0)
        self.assertCountEqual([pair["a"] for pair in pairs], duplicate_ids)
        # The extra 64 MiB covers in-flight requests of 4 MiB, each held in several forms.
        if not SANITIZED:
            self.assertLess(self.get_peak_rss_mib() - initial_rss_mib, 32 + 64)

    def test_explain_accounts_for_every_page_and_block(self):
        rows = [[x, y] for x in range(100) for y in range(100)]
        options = ["--index", "voronoi", "--option", "cells=50", "--option", "page_size=1024"]
        self.run_cli("import", "grid", self.write_npy("a.npy", rows), "--metric", "l2", *options)
        (answer,) = self.run_cli_jsonl("search", "grid", "--vector", "3,4", "--explain")
        explanation = answer["explanation"]
        self.assertEqual(explanation["blocks_visited"] + explanation["blocks_pruned"], 50)
        self.assertLess(explanation["blocks_visited"], 5)
        for counter in ("pages", "seeks", "disk_pages"):
            kinds = ("index", "sketches", "details", "originals")
            self.assertEqual(
                sum(explanation[kind][counter] for kind in kinds), answer["stats"][counter]
            )
        table = self.run_cli("search", "grid", "--vector", "3,4", "--explain")
        self.assertIn(f"{explanation['blocks_pruned']} pruned", table)
        self.assertNotIn("explanation", self.run_cli_jsonl("search", "grid", "--vector", "3,4")[0])
