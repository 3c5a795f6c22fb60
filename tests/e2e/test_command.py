import collections
import csv
import io
import math
import random

from programs import ServerTest


class CommandTest(ServerTest):
    def test_import_then_search_agrees_with_brute_force(self):
        rng = random.Random(1)
        rows = [[rng.randrange(100) for _ in range(24)] for _ in range(5020)]
        items, queries = rows[:5000], rows[5000:]
        self.assertIn(
            "Imported 5000 items",
            self.run_cli("import", "p", self.write_npy("p.npy", items), "--metric", "l2"),
        )
        [description] = self.run_cli_jsonl("describe", "p")
        self.assertEqual(
            (description["unindexed_items"], description["segments"][0]["index"]), ("0", "VORONOI")
        )

        answers = self.run_cli_jsonl(
            "search", "p", "--queries", self.write_npy("q.npy", queries), "-k", 5
        )
        for query, answer in zip(queries, answers, strict=True):
            squared_distances = (
                sum((a - b) ** 2 for a, b in zip(query, item, strict=True)) for item in items
            )
            expected = sorted(
                (math.sqrt(square), str(i)) for i, square in enumerate(squared_distances)
            )
            self.assertEqual([(hit["distance"], hit["id"]) for hit in answer["hits"]], expected[:5])
            self.assertIs(answer["exact"], True)

    def test_no_library_is_loaded_from_the_working_directory(self):
        self.write_text("libc.so.6", "not a library")
        self.restart_server()
        self.assertEqual(self.run_cli_jsonl("list"), [])

    def test_a_second_file_cannot_silently_overwrite_the_first(self):
        first, second = (
            self.write_npy("a.npy", [[1], [2]]),
            self.write_npy("b.npy", [[1], [7], [8]]),
        )
        self.run_cli("import", "p", first, "--metric", "l2")
        self.assertIn("2 unchanged", self.run_cli("import", "p", first, "--metric", "l2"))
        self.assertRegex(
            self.run_cli_error("import", "p", second),
            r"b.npy, row 1.*Nothing was stored.*--id-prefix",
        )
        self.run_cli("import", "p", first, second, "--id-prefix", "x")
        self.run_cli("import", "p", second, "--replace")
        items = {item["id"]: item["vector"][0] for item in self.run_cli_jsonl("export", "p")}
        self.assertEqual(
            items, {"0": 1, "1": 7, "2": 8, "x0": 1, "x1": 2, "x2": 1, "x3": 7, "x4": 8}
        )

    def test_export_round_trips(self):
        rows = [
            {"id": 'é "1"', "vector": [0.1, -1e-30], "tags": ["a"], "big": 1e20, "text": "t"},
            [3, 4],
        ]
        self.run_cli("import", "p", self.write_jsonl("p.jsonl", rows), "--metric", "cosine")
        exported = self.run_cli("export", "p")
        self.run_cli("import", "q", self.write_text("q.jsonl", exported), "--metric", "cosine")
        self.assertEqual(self.run_cli("export", "q"), exported)
        self.assertEqual(
            self.run_cli_jsonl("get", "q", 'é "1"')[0]["attributes"],
            {"tags": ["a"], "big": 1e20, "text": "t"},
        )

    def test_get_delete_optimize_list_and_drop(self):
        self.run_cli("create", "p", "--metric", "l2", "--index", "voronoi", "--option", "cells=2")
        self.run_cli("import", "p", self.write_npy("p.npy", [[i, 0] for i in range(20)]))
        self.assertEqual(self.run_cli("delete", "p", 3, "none"), "Deleted 1 of 2 items.\n")
        self.assertIn('not found, such as "3"', self.run_cli_error("get", "p", 2, 3))
        self.assertEqual(self.run_cli("optimize", "p"), "Optimized p: 19 items in 1 segment.\n")
        self.assertIn("cells=2", self.run_cli("describe", "p"))
        self.assertEqual(self.run_cli("list").split()[5:], ["p", "l2", "voronoi", "2", "19"])
        table = self.run_cli("search", "p", "--vector", "-1,0", "--radius", 2).splitlines()
        self.assertEqual(table[:3], ["id  distance", "0   1", "1   2"])
        self.run_cli("drop", "p")
        self.assertEqual(self.run_cli_jsonl("list"), [])

    def test_mahalanobis_from_weights_a_matrix_or_a_sample(self):
        points = self.write_npy(
            "p.npy", [[-2, 0], [2, 0], [0, -1], [0, 1], [0, 0]]
        )  # Variances 2 and 1/2.
        matrix = self.write_jsonl("m.jsonl", [[2, 0], [0, 0.5]])
        for name, flag, value in [
            ("w", "--weights", "0.5,2"),
            ("m", "--covariance", matrix),
            ("s", "--covariance-from", points),
        ]:
            self.run_cli("import", name, points, "--metric", "mahalanobis", flag, value)
            [answer] = self.run_cli_jsonl("search", name, "--vector", "6,0", "-k", 1)
            self.assertAlmostEqual(answer["hits"][0]["distance"], math.sqrt(8))
        line = self.write_npy("line.npy", [[1, 2], [2, 4], [3, 6]])
        self.assertRegex(
            self.run_cli_error("create", "x", "--metric", "mahalanobis", "--covariance-from", line),
            "singular.*ridge",
        )

    def test_covariance_keeps_double_precision(self):
        # In float32 this matrix is singular. Its eigenvalue along (1, -1) is 2.
        a, b = 2_500_000_003, 2_500_000_001
        points = self.write_npy("p.npy", [[0, 0]])
        for name, text in {
            "columns.csv": f"{a},{b}\n{b},{a}\n",
            "lists.csv": f'vector\n"[{a}, {b}]"\n"[{b}, {a}]"\n',
            "rows.jsonl": f"[{a},{b}]\n[{b},{a}]\n",
        }.items():
            flags = "--metric", "mahalanobis", "--covariance", self.write_text(name, text)
            self.run_cli("import", name, points, *flags)
            [answer] = self.run_cli_jsonl("search", name, "--vector", "1,-1")
            self.assertAlmostEqual(answer["hits"][0]["distance"], 1, delta=1e-4)

    def test_failures_name_their_cause(self):
        rows = self.write_text("p.jsonl", '{"id":"a","vector":[1,2]}\n\n{"id":"b","vector":[1]}\n')
        self.assertIn("give --metric", self.run_cli_error("import", "p", rows))
        self.assertIn(
            'p.jsonl, line 3 (id "b"): vector has dimension 1;',
            self.run_cli_error("import", "p", rows, "--metric", "l2"),
        )
        self.assertIn(
            "No such file", self.run_cli_error("import", "p", "none.npy", "--metric", "l2")
        )
        self.run_cli_error("import", "never", "none.npy", "--metric", "l2")
        self.assertIn("no collection", self.run_cli_error("describe", "never"))
        self.run_cli("import", "p", self.write_npy("p.npy", [[1, 2]]), "--metric", "l2")
        self.assertIn(
            "metric cannot be changed",
            self.run_cli_error("import", "p", "p.npy", "--metric", "cosine"),
        )
        self.assertIn(
            "p.jsonl, line 3: vector has dimension 1;",
            self.run_cli_error("search", "p", "--queries", rows),
        )
        self.assertIn(
            '"1,x" is not a list of numbers', self.run_cli_error("search", "p", "--vector", "1,x")
        )
        self.server.kill()
        self.server.wait()
        self.assertIn("Is nearwell-server running", self.run_cli_error("list"))

    def test_imports_searches_and_exports_words_and_fingerprints(self):
        self.run_cli(
            "import",
            "w",
            self.write_text("w.txt", "Año\nano\nbanana\n"),
            "--metric",
            "edit",
            "--option",
            "fold_case=true",
        )
        self.assertEqual(
            self.run_cli("search", "w", "año", "--radius", 1, "--format", "csv"),
            "id,distance,text,attributes\n0,0,Año,\n1,1,ano,\n",
        )
        self.assertEqual(self.run_cli_jsonl("describe", "w")[0]["distances"]["pairs"], 3)
        self.run_cli(
            "import",
            "f",
            self.write_text("f.fps", "#FPS1\nff03\tten\n7f00\tseven\n"),
            "--metric",
            "jaccard",
        )
        [answer] = self.run_cli_jsonl("search", "f", "FF03", "--radius", 0.3)
        self.assertEqual(
            [(hit["id"], hit["distance"]) for hit in answer["hits"]], [("ten", 0), ("seven", 0.3)]
        )
        for name, metric in [("w", "edit"), ("f", "jaccard")]:
            exported = self.run_cli("export", name)
            self.run_cli(
                "import", f"{name}2", self.write_text("copy.jsonl", exported), "--metric", metric
            )
            self.assertEqual(self.run_cli("export", f"{name}2"), exported)

    def test_a_directory_of_documents_matches_an_independent_tfidf(self):
        rng = random.Random(2)
        texts = {
            f"part{i % 3}/{i}.txt": [f"w{rng.randrange(1 + rng.randrange(200))}" for _ in range(40)]
            for i in range(300)
        }
        for name, words in {**texts, ".git/config": ["hidden"]}.items():
            (self.directory / "docs" / name).parent.mkdir(parents=True, exist_ok=True)
            self.write_text(f"docs/{name}", " ".join(words).upper())
        self.run_cli("import", "d", "docs", "--metric", "tfidf")
        document_frequency = collections.Counter(
            word for words in texts.values() for word in set(words)
        )

        def compute_unit_vector(words):
            counts = collections.Counter(words)
            weights = {
                w: n / max(counts.values()) * math.log(301 / document_frequency.get(w, 1))
                for w, n in counts.items()
            }
            return {w: weight / math.hypot(*weights.values()) for w, weight in weights.items()}

        query = compute_unit_vector(["w3", "w3", "w150", "unseen"])
        [answer] = self.run_cli_jsonl("search", "d", "w3, W3: w150 (unseen)", "--radius", 1)
        self.assertEqual({hit["id"] for hit in answer["hits"]}, set(texts))
        for hit in answer["hits"]:
            cosine = sum(
                weight * query.get(w, 0)
                for w, weight in compute_unit_vector(texts[hit["id"]]).items()
            )
            self.assertAlmostEqual(hit["distance"], 1 - cosine, places=12)
        self.assertIn("not proven exact", self.run_cli("search", "d", "w3", "--quota", 5))
        self.assertRegex(self.run_cli("describe", "d", "--recall"), r"none +1.000")

    def test_a_second_directory_cannot_silently_overwrite_the_first(self):
        for directory in ("a", "b"):
            (self.directory / directory).mkdir()
            self.write_text(f"{directory}/README", f"about {directory}")
        self.run_cli("import", "d", "a", "--metric", "tfidf")
        self.assertRegex(self.run_cli_error("import", "d", "b"), "b, file README.*--id-prefix")
        self.run_cli("import", "d", "b", "--id-prefix", "b/")
        self.assertEqual(
            [item["id"] for item in self.run_cli_jsonl("export", "d")], ["README", "b/README"]
        )

    def test_filter_restricts_hits_and_reports_syntax_errors(self):
        rows = [{"id": i, "vector": [i], "lang": "en" if i % 2 else "es"} for i in range(9)]
        self.run_cli("import", "p", self.write_jsonl("p.jsonl", rows), "--metric", "l2")
        [answer] = self.run_cli_jsonl("search", "p", "--id", 0, "-k", 2, "--filter", 'lang = "en"')
        self.assertEqual([hit["id"] for hit in answer["hits"]], ["1", "3"])
        self.assertIn(
            'column 8 (at "en")',
            self.run_cli_error("search", "p", "--id", 0, "--filter", "lang = en"),
        )

    def test_output_escapes_formulas_and_control_characters(self):
        rows = [{"id": "=1+1", "vector": [0]}, {"id": "\x1b[2J,\n", "vector": [1]}]
        self.run_cli("import", "p", self.write_jsonl("p.jsonl", rows), "--metric", "l2")
        self.assertNotIn("\x1b", self.run_cli("search", "p", "--vector", 0))
        table = csv.DictReader(
            io.StringIO(self.run_cli("search", "p", "--vector", 0, "--format", "csv"))
        )
        self.assertEqual([row["id"] for row in table], ["'=1+1", "\x1b[2J,\n"])
