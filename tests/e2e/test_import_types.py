"""Tests the attribute types that `nearwell import` chooses, and the commands that use them."""

import gzip
import subprocess

from importing import ImportTestCase


def create_table(name, cells):
    return f"id,text,{name}\n" + "".join(f"{row},w{row},{cell}\n" for row, cell in enumerate(cells))


class ColumnTypesTest(ImportTestCase):
    def import_column(self, name, cells, *flags):
        attributes = self.import_field(
            "attributes", "table.csv", create_table(name, cells), "edit", *flags
        )
        return [(attributes[str(row)] or {}).get(name) for row in range(len(cells))]

    def test_one_type_for_each_column(self):
        for name, cells, expected in [
            ("zip", ["02134", "10001", '"94105"'], ["02134", "10001", "94105"]),
            ("release", ["1.10", "1.1", "2"], ["1.10", "1.1", "2"]),
            ("price", ["1.5", "NA", "NULL", "n/a", "2"], [1.5, None, None, None, 2]),
            ("country", ["DE", "NA"], ["DE", "NA"]),
            ("tags", ["\"['a', 'b']\"", '"[""c""]"', "[]"], [["a", "b"], ["c"], []]),
            ("day", ["05/03/2023", "21/01/2024"], ["2023-03-05", "2024-01-21"]),
            ("day", ["05/03/2023", "01/21/2024"], ["2023-05-03", "2024-01-21"]),
            ("flag", ["TRUE", "false", ""], [True, False, None]),
        ]:
            with self.subTest(cells=cells):
                self.assertEqual(self.import_column(name, cells), expected)

    def test_last_cell_decides_in_a_pipe(self):
        table = create_table("zip", [*range(10001, 10500), "02134"])
        command = ("import", "c", "-", "--metric", "edit", "--input-format", "csv")
        process = self.spawn_cli(*command, stdin=subprocess.PIPE)
        errors = process.communicate(table)[1]
        self.assertEqual(process.returncode, 0, errors)
        self.assertIn('because it has the cell "02134"', errors)
        self.assertEqual(self.export_items("c")["0"]["attributes"], {"zip": "10001"})

    def test_later_file_decides(self):
        first = self.write_file("a.csv", "id,text,zip\na,x,10001\n")
        second = self.write_file("b.csv.gz", gzip.compress(b"id,text,zip\nb,y,02134\n"))
        self.run_successfully("import", "c", first, second, "--metric", "edit")
        self.assertEqual(self.export_items("c")["a"]["attributes"], {"zip": "10001"})
        third = self.write_file("c.csv", "id,text,zip\nc,z,94105\n")
        self.run_successfully("import", "c", third)
        self.assertEqual(self.export_items("c")["c"]["attributes"], {"zip": "94105"})

    def test_reports_surprising_types(self):
        for cells, expected in [
            (["#DIV/0!", "5"], 'strings, because it has the cell "#DIV/0!"'),
            (["19.90", "19.9"], "another spelling"),
            (["3.9", "3.10"], "3.10 loses its zero"),
        ]:
            path = self.write_file("a.csv", create_table("v", cells))
            self.assertIn(
                expected, self.run_successfully("import", cells[1], path, "--metric", "edit")[1]
            )
        path = self.write_file("b.csv", create_table("v", ["x"]))
        self.assertIn("has numbers under", self.run_successfully("import", "3.10", path)[1])

    def test_type_flag(self):
        cells = ["05/03/2023", "06/03/2023"]
        self.assert_refused("--type day=date-dmy", "a.csv", create_table("day", cells), "edit")
        self.assertEqual(
            self.import_column("day", cells, "--type", "day=date-mdy"), ["2023-05-03", "2023-06-03"]
        )
        self.assertEqual(self.import_column("n", ["1", "2"], "--type", "n=string"), ["1", "2"])
        table = create_table("n", ["1", "two"])
        self.assert_refused("line 3.*two", "a.csv", table, "edit", "--type", "n=number")
        self.assert_refused("date-dmy", "a.csv", table, "edit", "--type", "n=datum")
        self.assert_refused('"m"', "a.csv", table, "edit", "--type", "m=string")


class AttributeCommandsTest(ImportTestCase):
    def setUp(self):
        super().setUp()
        rows = [
            {"id": "a", "vector": [0], "zip": "02134", "n": 5},
            {"id": "b", "vector": [1], "zip": "10001", "n": 999999999999999999},
            {"id": "c", "vector": [5], "zip": "10001", "n": 1768000000000000001},
        ]
        self.run_successfully("import", "c", self.write_jsonl("a.jsonl", rows), "--metric", "l2")

    def export_ids(self, *flags):
        return [item["id"] for item in self.run_cli_jsonl("export", "c", *flags)]

    def test_count_and_export(self):
        self.assertEqual(self.run_cli("count", "c", "--filter", "n > 0"), "3\n")
        self.assertEqual(self.run_cli("count", "c", "--vector", "0", "--radius", "1"), "2\n")
        self.assertEqual(
            self.run_cli("count", "c", "--group-by", "zip", "--format", "csv").split(),
            ["zip,count", "10001,2", "02134,1"],
        )
        self.assertEqual(self.export_ids("--filter", "n > 1768000000000000000"), ["c"])
        self.assertEqual(self.export_ids("--order-by=-n", "--limit", 2), ["c", "b"])
        self.assertRegex(self.run_cli("describe", "c"), r"zip +3 items: string")

    def test_mistakes_in_filters(self):
        for text, expected in [('Zip = "10001"', "write zip"), ("zip = 10001", 'zip = "10001"')]:
            self.assertIn(expected, self.run_cli_error("delete", "c", "--filter", text))
        self.assertIn("every item", self.run_cli_error("delete", "c", "--filter", "zap IS NULL"))
        self.assertIn("dot", self.run_cli_error("update", "c", "a", "--set", "a.b=1"))
        self.run_cli("update", "c", "a", "--set", '"a.b"=1')
        self.assertIn('write "a.b"', self.run_cli_error("count", "c", "--filter", "a.b = 1"))
        empty = self.write_text("empty.jsonl", "")
        self.assertIn(
            "not applied", self.run_cli_error("import", "c", empty, "--delete-filter", "n > 0")
        )
        errors = self.run_successfully("count", "c", "--filter", "city = 1")[1]
        self.assertIn("city", errors)
        self.assertEqual(self.export_ids(), ["a", "b", "c"])

    def test_update_delete_and_rename(self):
        self.run_cli(
            "update", "c", "a", "--set", 'tags=["x"]', "--set", "zip=02135", "--unset", "n"
        )
        self.assertEqual(self.export_items("c")["a"]["attributes"], {"tags": ["x"], "zip": "02135"})
        self.assertIn('"b"', self.run_cli_error("delete", "c", "b", "--condition", 'tags = "x"'))
        self.run_cli("delete", "c", "--filter", 'zip = "10001"')
        self.run_cli("create", "d", "--metric", "edit")
        self.assertIn("exists", self.run_cli_error("rename", "c", "d"))
        self.run_cli("rename", "c", "d", "--replace")
        self.restart_server()
        self.assertEqual([entry["collection"] for entry in self.run_cli_jsonl("list")], ["d"])
        self.assertEqual(self.export_items("d")["a"]["attributes"]["tags"], ["x"])

    def test_import_skips_near_duplicates_and_replaces_matches(self):
        rows = [{"id": name, "vector": [x]} for name, x in [("d", 5.1), ("e", 9), ("f", 9.1)]]
        self.run_successfully(
            "import", "c", self.write_jsonl("b.jsonl", rows), "--unless-within", "0.2"
        )
        self.assertEqual(self.export_ids(), ["a", "b", "c", "e"])
        self.run_successfully("import", "c", "b.jsonl", "--delete-filter", 'zip = "10001"')
        self.assertEqual(self.export_ids("--order-by", "id"), ["a", "d", "e", "f"])
