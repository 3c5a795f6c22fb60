"""Tests input at each limit and just above it, on a server with a memory limit."""

import resource

from programs import SANITIZED, ServerTest


class LimitsTest(ServerTest):
    memory = "64MiB"

    def setUp(self):
        super().setUp()
        if not SANITIZED:
            resource.prlimit(self.server.pid, resource.RLIMIT_DATA, (1 << 30, 1 << 30))

    def tearDown(self):
        self.assertEqual(self.run_cli("health"), "Serving.\n")
        if not SANITIZED:
            self.assertLess(self.get_peak_rss_mib(), 300)

    def test_enforces_item_size_limits(self):
        limits = [
            ("edit", 512, lambda n: {"id": "i" * n, "text": "a"}),
            ("l2", 65_536, lambda n: {"vector": [1] * n}),
            ("hamming", 65_536, lambda n: {"bits": "f" * -(-n // 4)}),
            ("edit", 65_536, lambda n: {"text": "中" * n}),
            ("tfidf", 3 << 20, lambda n: {"text": " ".join(map(str, range(500_000)))[:n]}),
            # The attribute's encoding adds 15 bytes to its text.
            ("edit", 65_536, lambda n: {"text": "a", "a": "x" * (n - 15)}),
        ]
        for index, (metric, limit, make_row) in enumerate(limits):
            with self.subTest(metric=metric, limit=limit):
                over_limit_path = self.write_jsonl("past.jsonl", [make_row(limit + 1)])
                self.assertIn(
                    str(limit),
                    self.run_cli_error("import", index, over_limit_path, "--metric", metric),
                )
                at_limit_path = self.write_jsonl("at.jsonl", [make_row(limit)])
                self.run_cli("import", index, at_limit_path, "--metric", metric)
                [answer] = self.run_cli_jsonl("search", index, "--id", make_row(limit).get("id", 0))
                self.assertEqual(answer["hits"][0]["distance"], 0)

    def test_enforces_filter_length_and_depth_limits(self):
        self.run_cli("import", "w", self.write_text("w.txt", "a\n"), "--metric", "edit")
        for limit, make_filter in [
            (65_536, lambda n: f'id = "{"x" * (n - 7)}"'),
            (64, lambda n: "(" * n + 'id = "0"' + ")" * n),
        ]:
            self.run_cli("search", "w", "a", "--filter", make_filter(limit))
            self.assertIn(
                str(limit),
                self.run_cli_error("search", "w", "a", "--filter", make_filter(limit + 1)),
            )

    def test_stalled_readers_do_not_starve_other_calls(self):
        rows = [[i] for i in range(200_000)]
        self.run_cli("import", "p", self.write_npy("p.npy", rows), "--metric", "l2")
        queries = self.write_npy("q.npy", rows[:100])
        search_command = ("search", "p", "--queries", queries, "--radius", 1e9, "--format", "csv")
        stalled = [self.enterContext(self.spawn_cli(*search_command)) for _ in range(24)]
        for process in stalled:
            self.addCleanup(process.kill)
            process.stdout.read(1)  # Waits until the call has its first result or is rejected.
        [answer] = self.run_cli_jsonl("search", "p", "--vector", 7, "-k", 1)
        self.assertEqual(answer["hits"][0]["id"], "7")
        self.run_cli("delete", "p", 7)
