"""Tests the join, cluster and stem commands."""

from html.parser import HTMLParser

from programs import ServerTest

NAMES = ["martha", "marta", "marte", "<script>", "<script>&", "zebedee"]


class ReportParser(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts, self.attributes = set(), [], set()
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attrs}

    def handle_data(self, data):
        self.texts.append(data)


class JoinClusterStemTest(ServerTest):
    def setUp(self):
        super().setUp()
        self.run_cli(
            "import", "names", self.write_text("n.txt", "\n".join(NAMES)), "--metric", "edit"
        )

    def test_join_returns_each_pair_once(self):
        self.assertCountEqual(
            self.run_cli_jsonl("join", "names", "--radius", 1),
            [{"a": a, "b": b, "distance": 1} for a, b in ("01", "12", "34")],
        )
        self.run_cli("import", "list", self.write_text("l.txt", "zebede"), "--metric", "edit")
        self.assertEqual(
            self.run_cli("join", "list", "names", "-k", 1, "--format", "csv"),
            "a,b,distance,a_text,b_text\n0,5,1,zebede,zebedee\n",
        )
        self.assertIn("give --radius or -k", self.run_cli_error("join", "names"))

    def test_cluster_returns_members_or_levels(self):
        members = [
            {"id": str(i), "cluster": cluster, "outlier": cluster == 2}
            for i, cluster in enumerate([0, 0, 0, 1, 1, 2])
        ]
        self.assertEqual(self.run_cli_jsonl("cluster", "names", "--radius", 1), members)
        self.assertEqual(
            self.run_cli_jsonl("cluster", "names", "--radius", 1, "--of", 2), members[:3]
        )
        text_cluster = self.run_cli_jsonl("cluster", "names", "--radius", 1, "--of-text", "marthe")
        self.assertEqual(text_cluster, members[:3])
        self.assertEqual(
            self.run_cli_jsonl("cluster", "names", "--radius", 1, "--hierarchy"),
            [
                {"radius": 0, "clusters": 0, "outliers": 6, "largest": 1},
                {"radius": 1, "clusters": 2, "outliers": 1, "largest": 3},
            ],
        )
        self.assertIn("It splits at --radius", self.run_cli("cluster", "names", "--radius", 9))

    def test_automatic_parameters_reproduce_clusters(self):
        output, errors = self.spawn_cli("cluster", "names", "--format", "jsonl").communicate()
        flags = errors.removeprefix("nearwell: Chose ").split(",")[0].rstrip(".\n").split()
        self.assertEqual(flags[::2], ["-k", "--radius", "--min-size"])
        self.assertEqual(self.run_cli("cluster", "names", *flags, "--format", "jsonl"), output)

    def test_report_is_self_contained_and_escapes_html(self):
        members = self.run_cli_jsonl("cluster", "names", "--radius", 1, "--report", "r.html")
        self.assertEqual(members, self.run_cli_jsonl("cluster", "names", "--radius", 1))
        page = ReportParser((self.directory / "r.html").read_text())
        self.assertLessEqual(set(NAMES), set(page.texts))
        self.assertIn("svg", page.tags)
        self.assertNotIn("script", page.tags)
        self.assertFalse(page.attributes & {"src", "href"})
        self.assertIn(
            "cannot write", self.run_cli_error("cluster", "names", "--report", "no/r.html")
        )

    def test_stem_takes_words_or_a_file(self):
        words = [
            stem + suffix for stem in ("walk", "jump", "climb") for suffix in ("", "ed", "ing")
        ]
        self.run_cli(
            "import", "verbs", self.write_text("v.txt", "\n".join(words)), "--metric", "morph"
        )
        stems = [{"word": "jmuping", "stem": "jump"}, {"word": "walked", "stem": "walk"}]
        self.assertEqual(self.run_cli_jsonl("stem", "verbs", "jmuping", "walked"), stems)
        queries = self.write_text("q.txt", "jmuping\nwalked\n")
        self.assertEqual(self.run_cli_jsonl("stem", "verbs", "--queries", queries), stems)
        long_word_path = self.write_text("long.txt", "walk\n\n" + "a" * 300)
        self.assertIn(
            "long.txt, line 3", self.run_cli_error("stem", "verbs", "--queries", long_word_path)
        )
        self.assertIn("requires morph", self.run_cli_error("stem", "names", "marta"))
