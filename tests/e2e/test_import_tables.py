"""Tests table and JSON imports. Ambiguous input must fail with the flag that resolves it."""

import json

import numpy as np
import pandas as pd
from importing import ImportTestCase


class DecimalMarkTest(ImportTestCase):
    def test_one_column_does_not_set_the_mark_of_another(self):
        table = 'id,text,pages,lat\na,Oslo,"3,7",59.913\nb,Graz,12,47.071\n'
        attributes = self.import_field("attributes", "a.csv", table, "edit")
        self.assertEqual([row["lat"] for row in attributes.values()], [59.913, 47.071])
        table = 'id,x,y\na,"3,5",59.125\nb,12,47.375\n'
        self.assertEqual(
            self.import_field("vector", "a.csv", table, "l2"),
            {"a": [3.5, 59.125], "b": [12, 47.375]},
        )

    def test_possible_thousands_beside_decimal_commas_need_the_flag(self):
        table = "id;x;y\na;3,5;1.250\n"
        self.assert_refused(r'"y" is "1.250".*--decimal', "a.csv", table, "l2")
        vectors = self.import_field("vector", "a.csv", table, "l2", "--decimal", "comma")
        self.assertEqual(vectors, {"a": [3.5, 1250]})

    def test_a_late_comma_cannot_contradict_earlier_values(self):
        table = "x\ty\n" + "1.250\t0\n" * 300 + "1,5\t0\n"
        self.assert_refused(r"line 302.*--decimal", "a.tsv", table, "l2")
        table = "text;price\n" + "t;1\n" * 300 + "t;1.200\nt;3,5\n"
        self.assert_refused(r"line 303.*--decimal", "a.csv", table, "edit")

    def test_possible_thousands_among_semicolons_need_the_flag(self):
        self.assert_refused("--decimal", "a.csv", "text;price\na;1.200\nb;950\n", "edit")


class VectorColumnTest(ImportTestCase):
    def test_a_malformed_list_is_not_replaced_by_a_numeric_column(self):
        for cell, pattern in (
            ("[0.1 0.2 ... 0.9]", "is truncated"),
            ("[0.1, 0.2, 0.3...", "is truncated"),
            ("tensor([0.1, 0.2])", "not a list of numbers"),
            ("AACAPwAAAEA=", "--column"),
        ):
            with self.subTest(cell=cell):
                table = f'text,n_tokens,embedding\none,3,"{cell}"\n'
                self.assert_refused(pattern, "a.csv", table, "cosine")

    def test_numpy_scalars_and_single_row_matrices_are_read(self):
        for cell in "[np.float32(0.1), np.float32(0.2)]", "[[0.1, 0.2]]", "[[0.1 0.2]]":
            with self.subTest(cell=cell):
                table = f'text,n_tokens,embedding\none,3,"{cell}"\n'
                self.assertEqual(
                    self.import_field("vector", "a.csv", table, "cosine"), {"0": [0.1, 0.2]}
                )
        row = '{"id":0,"n_tokens":3,"embedding":[[0.1, 0.2]]}'
        self.assertEqual(self.import_field("vector", "a.jsonl", row, "cosine"), {"0": [0.1, 0.2]})
        self.assert_refused("matrix", "a.jsonl", '{"id":1,"vector":[[1,2],[3,4]]}', "cosine")

    def test_index_column_is_not_a_coordinate(self):
        vectors = self.import_field("vector", "a.csv", "index,x,y\n0,5,6\n1,7,8\n", "l2")
        self.assertEqual(vectors, {"0": [5, 6], "1": [7, 8]})

    def test_ambiguous_vector_columns_require_column_flag(self):
        for table in (
            "label,year,x,y\n1,2020,0.5,6\n0,2021,0.25,8\n",
            "label,year,name\n0,1999,a\n1,2005,b\n",
            'n_tokens,year,embedding\n3,2020,"[0.1, 0.2, 0.3"\n',
            "id;x;y\na;1 234,5;5,5\nb;2 500,25;6,5\n",
            "no,price\n1,5.5\n2,7\n3,9\n",
            "id,x,y,phone\na,1,2,555 1234\n",
            "0.5,1.5,1\n2.5,3.5,0\n4.5,5.5,1\n",
        ):
            with self.subTest(table=table):
                self.assert_refused("--column", "a.csv", table, "l2")
        table = "label,year,x,y\n1,2020,0.5,6\n"
        self.assertEqual(
            self.import_field("vector", "a.csv", table, "l2", "--column", "x,y"), {"0": [0.5, 6]}
        )

    def test_numbered_columns_are_ordered_by_number(self):
        names = sorted(f"v{i}" for i in range(12))
        table = ",".join(names) + "\n" + ",".join(name[1:] for name in names)
        self.assertEqual(self.import_field("vector", "a.csv", table, "l2"), {"0": list(range(12))})

    def test_integers_that_float32_would_round_are_refused(self):
        np.save(self.directory / "saved.npy", np.array([[1700000001, 0], [1700000050, 0]]))
        for name, content, *flags in (
            ("a.csv", "id,x,y\na,1700000001,0\nb,1700000050,0\n"),
            ("a.csv", "id,x,y\na,1700000001.0,0\n"),
            ("a.csv", "id,x,y\na,1700000001.5,0\n"),
            ("a.csv", 'id,vector\na,"[1700000001, 0]"\n'),
            ("a.jsonl", "[1700000001,0]"),
            ("a.jsonl", '{"x":1700000001,"y":0}', "--column", "x,y"),
            ("a.npy", (self.directory / "saved.npy").read_bytes()),
        ):
            with self.subTest(content=content):
                self.assert_refused("float32 cannot hold 1700000001", name, content, "l2", *flags)
        self.run_cli("import", "p", self.write_npy("p.npy", [[123456792, 2**40]]), "--metric", "l2")
        self.assertIn("float32", self.run_cli_error("search", "p", "--vector", "1700000001,0"))
        exported = self.run_cli("export", "p")
        self.assertEqual(
            self.import_field("vector", "a.jsonl", exported, "l2"),
            {"0": json.loads(exported)["vector"]},
        )


class CoordinateNameTest(ImportTestCase):
    def import_table(self, table, *flags):
        self.run_successfully("import", "p", self.write_file("p.csv", table), *flags)

    def export_vectors(self):
        return {item_id: item["vector"] for item_id, item in self.export_items("p").items()}

    def test_queries_and_later_imports_are_matched_by_name(self):
        self.import_table("id,x,y\na,1,2\nb,2,1\n", "--metric", "l2")
        self.assertEqual(
            json.loads(self.run_cli_jsonl("list")[0]["options"]["columns"]), ["x", "y"]
        )
        for name, queries, *flags in (
            ("q.csv", "id,y,x\nq,2,1\n"),
            ("q.csv", "id,Y,year,X\nq,2,2020,1\n"),
            ("q.csv", "id,y,x\nq,2,1\n", "--column", "y,x"),
            ("q.csv", "id,u,v\nq,2,1\n", "--column", "v,u"),
            ("q.jsonl", '{"y":2,"x":1}'),
            ("q.jsonl", '{"y":2,"x":1}', "--column", "y,x"),
        ):
            with self.subTest(queries=queries, flags=flags):
                path = self.write_file(name, queries)
                [answer] = self.run_cli_jsonl("search", "p", "--queries", path, "-k", 1, *flags)
                self.assertEqual(
                    [(hit["id"], hit["distance"]) for hit in answer["hits"]], [("a", 0)]
                )
        self.import_table("id,y,x\nc,6,5\n")
        self.assertEqual(self.export_vectors()["c"], [5, 6])

    def test_the_files_of_one_import_are_matched_by_name(self):
        paths = (
            self.write_text("a.csv", "id,x,y\na,1,2\n"),
            self.write_text("b.csv", "id,y,x\nb,4,3\n"),
        )
        self.run_successfully("import", "p", *paths, "--metric", "l2")
        self.assertEqual(self.export_vectors(), {"a": [1, 2], "b": [3, 4]})
        joined = "id,x,y\na,1,2\nid,y,x\nb,4,3\n"
        self.assert_refused("a different order", "c.csv", joined, "l2", "--skip-bad-rows")

    def test_other_names_are_refused(self):
        self.import_table("id,x,y\na,1,2\n", "--metric", "l2")
        other = self.write_text("q.csv", "id,y,z\nb,1,2\n")
        for flags in (), ("--column", "y,z"):
            self.assertIn(
                'coordinates are "x", "y"', self.run_cli_error("import", "p", other, *flags)
            )

    def test_the_first_import_names_the_coordinates_of_an_empty_collection(self):
        self.run_cli("create", "p", "--metric", "l2")
        self.import_table("id,x,y\na,1,2\n")
        self.import_table("id,y,x\nb,4,3\n")
        self.assertEqual(self.export_vectors(), {"a": [1, 2], "b": [3, 4]})

    def test_a_collection_without_names_needs_the_order(self):
        self.import_table('id,vector\na,"[1, 2]"\n', "--metric", "l2")
        self.assertIn(
            "--column", self.run_cli_error("import", "p", self.write_text("b.csv", "id,y,x\nb,4,3"))
        )
        self.import_table("id,y,x\nb,4,3\n", "--column", "x,y")
        self.assertIn(
            "--column", self.run_cli_error("import", "p", self.write_text("c.csv", "v1,v0\n6,5"))
        )
        self.import_table("id,v0,v1\nc,5,6\n")
        self.assertEqual(self.export_vectors(), {"a": [1, 2], "b": [3, 4], "c": [5, 6]})

    def test_a_covariance_sample_names_the_coordinates(self):
        sample = self.write_text("s.csv", "x,y\n-2,0\n2,0\n0,-1\n0,1\n0,0\n")
        flags = "--metric", "mahalanobis", "--covariance-from", sample
        for _ in range(2):
            self.import_table("id,y,x\na,1,2\n", *flags)
        self.assertEqual(self.export_vectors(), {"a": [2, 1]})


class TextColumnTest(ImportTestCase):
    def test_unpaired_quotes_do_not_join_single_column_rows(self):
        self.assert_refused("--no-quotes", "a.tsv", 'text\n"5 inch\nfoo\nbar 3"\nx\n', "edit")

    def test_a_field_is_not_guessed_if_another_row_has_the_expected_name(self):
        first, second = '{"id":"a","city":"Oslo"}', '{"id":"b","text":"Bolt","city":"Graz"}'
        for name, content in ("a.jsonl", f"{first}\n{second}\n"), ("a.json", f"[{first},{second}]"):
            with self.subTest(name=name):
                self.assert_refused(r'line 1.*the row has no field "text"', name, content, "edit")
                texts = self.import_field("text", name, content, "edit", "--skip-bad-rows")
                self.assertEqual(texts, {"b": "Bolt"})
        late = '{"city":"Oslo"}\n' * 300 + second
        self.assert_refused("line 301.*--column", "a.jsonl", late, "edit", "--skip-bad-rows")

    def test_a_first_row_that_could_be_a_header_needs_the_flag(self):
        table = "Product\napple\n"
        self.assert_refused("--header or --no-header", "a.csv", table, "edit")
        self.assertEqual(
            self.import_field("text", "a.csv", table, "edit", "--header"), {"0": "apple"}
        )

    def test_unpaired_quotes_in_a_tsv_do_not_join_rows(self):
        table = 'id\ttext\n1\t"Hi\n2\tb\n3\t"\n4\tc\n'
        self.assert_refused("line 2.*--no-quotes", "a.tsv", table, "edit")
        for flag, expected in (
            ("--skip-bad-rows", {"2": "b", "4": "c"}),
            ("--no-quotes", {"1": '"Hi', "2": "b", "3": '"', "4": "c"}),
            ("--quotes", {"1": "Hi\n2\tb\n3\t", "4": "c"}),
        ):
            self.assertEqual(self.import_field("text", "a.tsv", table, "edit", flag), expected)

    def test_exported_csv_is_safe_in_a_spreadsheet_and_reads_back(self):
        texts = ["+44 20", "=1+1", "'=1+1", "''@a", " -x", "\tx", "'tis", "-5", "'-5", "Total"]
        rows = [{"id": text, "text": text} for text in ["@u1", *texts]]
        self.run_cli("import", "w", self.write_jsonl("w.jsonl", rows), "--metric", "edit")
        table = self.run_cli("export", "w", "--format", "csv")
        self.assertIn("'@u1,,'@u1\n", table)
        self.assertEqual(
            self.import_field("text", "a.csv", table, "edit"),
            {row["id"]: row["text"] for row in rows},
        )
        self.assertEqual(
            self.import_field("text", "a.csv", "id,text\na,'=x\n", "edit"), {"a": "'=x"}
        )

    def test_blank_and_wordless_texts_are_counted(self):
        table = self.write_text("a.csv", "id,text\na,Acme\nb,\nc,\u00a0\u200b\nd,🎉\ne,---\nf,™\n")
        self.assertIn("(2 blank texts", self.run_cli("import", "e", table, "--metric", "edit"))
        self.assertIn(
            "(4 blank or wordless texts", self.run_cli("import", "t", table, "--metric", "tfidf")
        )


class DataFrameTest(ImportTestCase):
    def test_the_default_layout_of_to_json_is_read(self):
        frame = pd.DataFrame({"embedding": [[1, 2], [3, 4]], "n": [5, None]}, index=["é/1", "b"])
        vectors = self.import_field("vector", "a.json", frame.to_json(), "l2")
        self.assertEqual(vectors, {"é/1": [1, 2], "b": [3, 4]})
        attributes = self.import_field(
            "attributes", "a.json", frame.assign(id=[7, 8]).to_json(indent=2), "l2"
        )
        self.assertEqual(attributes, {"7": {"n": 5}, "8": {"n": None}})

    def test_other_layouts_and_truncation_are_refused(self):
        frame = pd.DataFrame({"id": ["a", "b"], "text": ["one", "two"]})
        self.assert_refused('orient="records"', "a.json", frame.to_json(orient="index"), "edit")
        self.assert_refused("truncated", "a.json", frame.to_json()[:-1], "edit")
        large = pd.DataFrame({"text": ["x" * 1000] * 34_000}).to_json()
        self.assert_refused("limit.* 32 MiB", "a.json", large, "edit")


class MessageTest(ImportTestCase):
    def test_a_metric_that_does_not_fit_is_named(self):
        for name, content, metric in (
            ("a.csv", "id,text\na,Acme Ltd\nb,Bolt\n", "jaccard"),
            ("a.jsonl", '{"id":"a","text":"Acme"}', "jaccard"),
            ("a.txt", "apple\nface\npear\n", "hamming"),
            ("a.csv", "id,text\na,Acme Ltd\n", "cosine"),
            ("a.jsonl", '{"id":"a","text":"Acme"}', "l2"),
            ("a.txt", "apple\npear\n", "l2"),
            ("a.csv", 'id,vector\na,"[1,2]"\n', "edit"),
            ("a.csv", "id,x,y\na,1,2\n", "tfidf"),
            ("a.jsonl", "[1,2]\n", "edit"),
        ):
            with self.subTest(content=content, metric=metric):
                self.assert_refused(f"metric {metric} takes", name, content, metric)

    def test_a_wrong_separator_is_named(self):
        for table, metric in ("id,text\na,Acme\n", "edit"), ("id,x,y\na,1,2\n", "l2"):
            self.assert_refused(
                '--separator is ";".*separated by ","', "a.csv", table, metric, "--separator", ";"
            )
            self.assert_refused(
                "no known separator.*--separator", "a.csv", table.replace(",", "^"), metric
            )

    def test_a_failed_import_drops_only_an_empty_collection_that_it_created(self):
        zero_vector = "[0,0]\n"
        self.assert_refused("line 1", "a.jsonl", zero_vector, "cosine")
        self.assert_refused(
            "every row is invalid", "a.jsonl", zero_vector, "cosine", "--skip-bad-rows"
        )
        self.run_cli("create", "kept", "--metric", "cosine")
        self.run_cli_error("import", "kept", "a.jsonl", "--metric", "cosine")
        self.assertEqual([entry["collection"] for entry in self.run_cli_jsonl("list")], ["kept"])

    def test_an_unknown_command_is_named(self):
        self.assertRegex(
            self.run_cli_error("serch", "words", "-k", 3), 'unknown command "serch".*search'
        )
