"""Tests collections with named fields through the command."""

import csv
import io

from importing import ImportTestCase

FIELDS = "--field", "embedding:cosine", "--field", "body:bm25"
ROWS = [
    {"id": "a", "embedding": [1, 0], "body": "wing flutter", "year": 2001},
    {"id": "b", "embedding": [0, 1], "body": "wing wing load", "year": 2002},
    {"id": "c", "embedding": [1, 1], "year": 2002},
    {"id": "d", "body": "=heat transfer", "year": 2003},
]
TABLE = """id,embedding,body,year
a,"[1,0]",wing flutter,2001
b,"[0,1]",wing wing load,2002
c,"[1,1]", ,2002
d,,=heat transfer,2003
"""


class FieldsTest(ImportTestCase):
    def setUp(self):
        super().setUp()
        self.summary = self.run_cli("import", "docs", self.write_jsonl("a.jsonl", ROWS), *FIELDS)

    def search(self, *arguments):
        return self.run_cli_jsonl("search", "docs", *arguments)[0]

    def search_ids(self, *arguments):
        return "".join(hit["id"] for hit in self.search(*arguments)["hits"])

    def test_every_file_form_gives_the_same_items(self):
        self.assertIn("(1 without embedding) (1 without body)", self.summary)
        expected = self.export_items("docs")
        self.assertEqual(expected["c"]["fields"], {"embedding": {"vector": [1, 1]}})
        with_nulls = [{"embedding": None, "body": ""} | row for row in ROWS]
        paths = [
            self.write_file("table.csv", TABLE),
            self.write_file("titled.csv", "Papers\n\n" + TABLE.replace("body", "Body")),
            self.write_jsonl("nulls.jsonl", with_nulls),
            self.write_file("export.jsonl", self.run_cli("export", "docs")),
            self.write_file("export.csv", self.run_cli("export", "docs", "--format", "csv")),
        ]
        for path in paths:
            with self.subTest(path):
                self.run_successfully("import", path, path, *FIELDS)
                self.assertEqual(self.export_items(path), expected)

    def test_backup_and_restart_keep_fields_and_distances(self):
        query = "--query", "body=wing", "--query", "embedding=1,0"
        items, hits = self.export_items("docs"), self.search(*query)["hits"]
        self.run_cli("backup", "docs", "docs.backup")
        self.run_cli("drop", "docs")
        self.run_cli("restore", "docs", "docs.backup")
        self.restart_server()
        self.assertEqual((self.export_items("docs"), self.search(*query)["hits"]), (items, hits))

    def test_searches_one_field(self):
        self.assertEqual(self.search_ids("wing"), "ba")
        self.assertEqual(self.search_ids("wing", "--radius", 1), "bad")
        self.assertEqual(self.search_ids("unknown"), "")
        self.assertEqual(self.search_ids("--vector", "1,0"), "acb")
        self.assertEqual(self.search_ids("--id", "b", "--field", "embedding"), "bca")
        self.assertEqual(self.run_cli("count", "docs", "wing", "--radius", 0.9).split()[0], "2")

    def test_sum_adds_weighted_clause_distances(self):
        query = "--query", "body=wing", "--query", "embedding=1,0"
        answer = self.search(*query, "--weight", "body=2", "--explain")
        self.assertEqual([hit["id"] for hit in answer["hits"]], list("abc"))
        for hit in answer["hits"]:
            body, embedding = (clause.get("distance", 1) for clause in hit["clauses"])
            self.assertEqual(hit["distance"], 2 * body + embedding)
        clause_work = answer["explanation"]["clauses"]
        self.assertEqual([work["field"] for work in clause_work], ["body", "embedding"])
        self.assertEqual(
            sum(work["stats"]["examined"] for work in clause_work), answer["stats"]["examined"]
        )
        self.assertEqual(self.search_ids(*query), "acb")
        self.assertEqual(self.search_ids(*query, "--missing-distance", "body=inf"), "ab")
        self.assertEqual(self.search_ids(*query, "--group-by", "year"), "ac")
        self.assertEqual(self.search_ids(*query, "--fusion", "rrf"), "abc")
        self.assertEqual(self.search_ids(*query, "--fusion", "rrf", "--group-by", "year"), "ab")
        self.assertEqual(self.search_ids("--id", "b"), "bca")
        self.assertEqual(self.search_ids("--id", "b", "--weight", "embedding=0"), "ba")
        self.assertEqual(
            self.search_ids("--id", "c", "--weight", "body=2", "--weight", "embedding=1"), "cab"
        )

    def test_query_file_gives_a_clause_for_each_field_of_a_row(self):
        path = self.write_file("queries.csv", 'embedding,body\n"[1,0]",wing\n,heat\n')
        output = self.run_cli("search", "docs", "--queries", path, "--format", "csv")
        hits = [row["query"] + row["id"] for row in csv.DictReader(io.StringIO(output))]
        self.assertEqual(hits, ["0a", "0c", "0b", "1d"])

    def test_join_cluster_and_deduplication_take_a_field(self):
        flags = "--field", "embedding", "--radius", 0.3
        pairs = self.run_cli_jsonl("join", "docs", *flags)
        self.assertEqual(sorted(pair["a"] + pair["b"] for pair in pairs), ["ac", "bc"])
        self.assertRegex(self.run_cli("cluster", "docs", *flags, "--format", "csv"), r"d,1,true")
        path = self.write_jsonl(
            "more.jsonl", [{"id": "e", "embedding": [2, 0]}, {"id": "f", "body": None}]
        )
        self.run_successfully(
            "import", "docs", path, "--unless-within", 0.01, "--within-field", "embedding"
        )
        self.assertEqual(sorted(self.export_items("docs")), list("abcdf"))

    def test_import_without_a_field_names_the_others(self):
        path = self.write_file("bodies.csv", "id,body\na,new\n")
        self.run_successfully("import", "docs", path, "--field", "body:bm25")
        self.assertEqual(self.export_items("docs")["a"]["fields"], {"body": {"text": "new"}})

    def test_describe_lists_each_field(self):
        self.run_cli("delete", "docs", "a")
        [description] = self.run_cli_jsonl("describe", "docs")
        self.assertEqual(
            [(f["name"], f["metric"], f["dimension"], f["items"]) for f in description["fields"]],
            [("embedding", "COSINE", 2, "2"), ("body", "BM25", 0, "2")],
        )
        self.assertIn("embedding:cosine body:bm25", self.run_cli("list"))

    def test_errors_name_the_cause(self):
        short_vector = self.write_jsonl("b.jsonl", [{"id": "x", "embedding": [1], "body": "y"}])
        misspelled = self.write_jsonl("c.jsonl", [{"id": "a", "embeding": [1, 2], "body": "y"}])
        table = self.write_file("b.csv", "id,vector,body\nx,[1],y\n")
        for pattern, arguments in [
            ('line 1.*"embedding".*dimension 1', ["import", "docs", short_vector]),
            ('no column for the field "embedding"', ["import", "new", table, *FIELDS]),
            ('no column for the field "embedding"', ["import", "docs", table]),
            ('no column for the field "embedding"', ["import", "docs", misspelled]),
            ('"body" is a field', ["update", "docs", "a", "--set", "body=x"]),
            ("columns", ["create", "new", *FIELDS, "--option", 'embedding.columns=["x"]']),
            (
                "not symmetric",
                ["import", "new", table, "--field", "body:bm25", "--unless-within", 0.5],
            ),
            ("its fields cannot be changed", ["import", "docs", table, "--field", "body:tfidf"]),
            ("body.language", ["create", "new", *FIELDS, "--option", "language=english"]),
            ('"body".*language', ["create", "new", *FIELDS, "--option", "body.language=x"]),
            ("does not support metric bm25", ["create", "new", "--field", "a:bm25:gnat"]),
            ("an earlier field", ["create", "new", "--field", "a:l2", "--field", "A:l1"]),
            ("one of embedding, body", ["search", "docs", "--query", "title=x"]),
            ("weight is -1", ["search", "docs", "--query", "body=x", "--weight", "body=-1"]),
            ("no --query", ["search", "docs", "x", "--weight", "body=2"]),
            ('"c" lacks the field "body"', ["search", "docs", "--id", "c", "--field", "body"]),
            ("field is missing", ["stem", "docs", "wing"]),
            ("not symmetric", ["cluster", "docs", "--field", "body"]),
            ("not symmetric", ["join", "docs", "--field", "body", "--radius", 0.5]),
        ]:
            with self.subTest(pattern):
                self.assertRegex(self.run_cli_error(*arguments), pattern)
        self.assertEqual(len(self.run_cli_jsonl("list")), 1)
