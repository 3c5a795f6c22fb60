"""Tests that any node of a cluster gives the answers, warnings and errors of a plain server."""

import math

import nearwell
import synthetic_items as data
from differential import DifferentialTest, call, encode_vector, get_outcome

ITEM_COUNT = 400
FIELDS = [{"name": "embedding", "metric": "L2"}, {"name": "body", "metric": "BM25"}]


class DistributedTest(DifferentialTest):
    def generate_items(self, ids):
        return data.generate_items(self.random, self.generate_object, ids)

    def create(self, name, generate_object=data.generate_vector, **settings):
        """Creates a collection whose items have been written, replaced, updated and deleted."""
        self.generate_object = generate_object
        self.compare("CreateCollection", name, **settings)
        ids = self.random.sample(range(ITEM_COUNT), ITEM_COUNT)
        self.compare("Upsert", name, items=self.generate_items(ids[:300]))
        self.compare("Upsert", name, items=self.generate_items(ids[250:] + ids[290:310]))
        self.compare("Update", name, ids=["17"], set=data.RARE_ATTRIBUTES)
        self.compare("Delete", name, ids=list(map(str, range(100, 130))))

    def iterate_stages(self, name):
        """Yields with the items unindexed, then indexed, and then indexed but partly changed."""
        yield
        self.optimize(name)
        yield
        self.compare("Upsert", name, items=self.generate_items(range(380, 430)))
        self.compare("Delete", name, filter='year = 2003 AND NOT id IN ("3", "17")')
        yield

    def test_every_metric(self):
        metrics = dict.fromkeys(["L2", "COSINE", "L1", "DOT"], data.generate_vector)
        metrics |= dict.fromkeys(["BM25", "TFIDF"], data.generate_text)
        metrics |= dict.fromkeys(["EDIT", "MORPH", "JARO_WINKLER"], data.generate_word)
        metrics |= {"JACCARD": data.generate_bits, "SPARSE_DOT": data.generate_sparse}
        for metric, generate_object in metrics.items():
            with self.subTest(metric):
                self.create(metric, generate_object, metric=metric)
                for _ in self.iterate_stages(metric):
                    query = generate_object(self.random)
                    hits = self.compare("Search", metric, k=12, with_vectors=True, **query)["hits"]
                    query["radius"] = hits[-1]["distance"]
                    self.compare("Search", metric, columnar=True, **query)
                    self.compare("Count", metric, group_by="lang", **query)
                    self.compare("Search", metric, id="3", filter='lang = "fr"')
                    queries = [generate_object(self.random) for _ in range(20)] + [{"id": "17"}]
                    self.compare("SearchBatch", metric, queries=queries, k=4, select=["id"])

    def test_filters(self):
        self.create("filters", metric="L2")
        for _ in self.iterate_stages("filters"):
            query = data.generate_vector(self.random)
            calls = {"Search": query, "SearchBatch": {"queries": [query] * 2}}
            calls |= {"Count": {}, "List": {"page_size": 1000}, "Export": {}}
            for method_name, request in calls.items():
                for text in data.VALID_FILTERS:
                    self.compare(method_name, "filters", filter=text, **request)
                for text in data.INVALID_FILTERS:
                    self.compare_error(
                        "InvalidArgument", method_name, "filters", filter=text, **request
                    )

    def test_search_options(self):
        self.create("options", metric="L2")
        for _ in self.iterate_stages("options"):
            for options in (
                {"k": 1000},
                {"k": 7, "radius": 1.5},
                {"group_by": "lang", "group_size": 2},
                {"group_by": "author.name", "k": 30},
                {"group_by": "tags", "group_size": 3, "k": 25},
                {"group_by": "rare", "tie_break": "rare"},
                {"group_by": "year", "tie_break": "-created", "filter": 'lang = "en"'},
                {"tie_break": "-year", "k": 25},
                {"tie_break": "unknown", "group_by": "unknown", "select": ["unknown"]},
                {"select": ["rare", "author.name"], "k": 500},
                {"weights": [1, 0, 2.5, 0.1]},
            ):
                queries = [data.generate_vector(self.random), {"id": "17"}]
                for query in queries:
                    self.compare("Search", "options", **query, **options)
                batch = {"collection": "options", "queries": queries, **options}
                self.assertIn("answers", self.compare_outcomes("SearchBatch", batch, batch))
            self.compare_pages("Search", "options", id="3", k=100, page_size=15)
            self.compare_pages("Search", "options", id="3", radius=3, page_size=9, tie_break="year")

    def test_fields(self):
        self.create("fields", data.generate_fields, fields=FIELDS)
        for _ in self.iterate_stages("fields"):
            vector, text = data.generate_vector(self.random), data.generate_text(self.random)
            clauses = [{"field": "embedding", **vector}, {"field": "body", "weight": 3, **text}]
            for query in (
                {"field": "body", **text},
                vector,
                {"id": "3"},
                {"clauses": clauses},
                {"clauses": [clauses[0] | {"missing_distance": 2}, clauses[1]]},
            ):
                self.compare("Search", "fields", k=20, with_vectors=True, **query)
                self.compare("SearchBatch", "fields", queries=[query], filter="year > 2010")
            for options in {}, {"fusion_depth": 7}, {"group_by": "lang"}, {"filter": "year < 2015"}:
                self.compare("Search", "fields", clauses=clauses, fusion="RRF", **options)
            self.compare("Search", "fields", id="17", fusion="RRF", tie_break="year")
            self.compare("Search", "fields", clauses=clauses, group_by="tags", group_size=2)
            self.compare("Count", "fields", field="body", radius=0.8, **text)
            self.compare("GetCollection", "fields", with_attributes=True)
            self.compare("Join", "fields", k=1, filter="year > 2020", with_text=True)

    def test_reads_of_items(self):
        self.create("items", metric="L2")
        for _ in self.iterate_stages("items"):
            self.compare("Get", "items", ids=["17", "absent", "399", "100", "3", "17"])
            self.compare("Export", "items")
            self.compare("GetCollection", "items", with_attributes=True)
            for name in "lang", "tags", "year", "rare", "unknown":
                self.compare("Count", "items", group_by=name)
                self.compare("Count", "items", group_by=name, max_groups=2, id="3", radius=3)
            for order_by in "", "-id", "-year", "created", "tags", "rare":
                self.compare_pages(
                    "List", "items", order_by=order_by, page_size=90, select=["year"]
                )

    def test_conditional_and_filtered_writes(self):
        self.create("writes", metric="L2")
        for _ in self.iterate_stages("writes"):
            for _ in range(3):
                ids = list(map(str, self.random.sample(range(20, 500), 12)))
                items = self.generate_items(ids)
                year_filter = f"year = {self.random.randint(2000, 2025)}"
                for method_name, request in (
                    ("Upsert", {"items": items, "condition": 'lang = "en"'}),
                    ("Upsert", {"items": items, "keep_existing": True}),
                    ("Upsert", {"items": items, "unless_within": 0}),
                    ("Upsert", {"items": items + items[:2], "unless_within": 1}),
                    ("Upsert", {"items": items, "delete_filter": f'{year_filter} AND lang = "de"'}),
                    ("Upsert", {"items": items, "keep_existing": True}),
                    ("Update", {"ids": ids, "set": {"version": 1}, "unset": ["tags"]}),
                    ("Update", {"ids": ids, "set": {"version": 2}, "condition": "version = 1"}),
                    ("Update", {"ids": ids, "set": {"version": 3}, "condition": "version = 1"}),
                    ("Update", {"filter": year_filter, "set": {"lang": "it"}}),
                    ("Update", {"filter": "RARE = 1", "set": {"lang": "it"}}),
                    ("Delete", {"filter": 'lang = "it"', "condition": 'tags = "red"'}),
                    ("Delete", {"filter": "unknown = 1"}),
                    ("Delete", {"ids": ids[:5] + ids[:1], "condition": "version = 2"}),
                ):
                    self.compare_outcomes(method_name, {"collection": "writes", **request})
                self.compare("Export", "writes")

    def test_errors(self):
        self.create("errors", metric="L2")
        short_vector = {"vector": encode_vector([1])}
        items = self.generate_items(range(500, 520)) + [{"id": "short", **short_vector}]
        self.compare_error("InvalidArgument", "Upsert", "errors", items=items)
        self.compare_error("InvalidArgument", "Search", "errors", **short_vector)
        self.compare_error("InvalidArgument", "Search", "errors", text="word")
        self.compare_error("InvalidArgument", "Search", "errors", id="3", group_by="Lang")
        self.compare_error("InvalidArgument", "List", "errors", order_by="RARE")
        self.compare_error("NotFound", "Search", "errors", id="100")
        self.compare_error("NotFound", "SearchBatch", "errors", queries=[{"id": "3"}, {"id": "x"}])
        self.compare_error("NotFound", "Join", "errors", other="absent", k=1)
        self.compare_error("AlreadyExists", "CreateCollection", "errors", metric="L2")
        self.compare("CreateCollection", "errors", metric="L2", allow_existing=True)
        self.compare("Export", "errors")
        for method_name in (
            "GetCollection",
            "DropCollection",
            "Export",
            "Count",
            "Optimize",
            "Backup",
        ):
            self.compare_error("NotFound", method_name, "absent")

        # One item fixes the dimension for the shards that are still empty.
        self.compare("CreateCollection", "sparse_shards", metric="L2")
        self.compare("Search", "sparse_shards", **short_vector)
        self.compare("Upsert", "sparse_shards", items=items[-1:])
        for item in items[:8]:
            self.compare_error("InvalidArgument", "Upsert", "sparse_shards", items=[item])
        self.compare("Search", "sparse_shards", **short_vector)

    def test_joins_and_clustering(self):
        self.create("right", metric="L2")
        self.create("left", metric="L2")
        for _ in self.iterate_stages("left"):
            self.compare("Join", "left", radius=1, select=["year"])
            self.compare("Join", "left", k=2, same=["lang"], filter="year > 2015")
            self.compare("Join", "left", other="right", k=2, other_filter='lang = "fr"')
            self.compare("Join", "left", other="right", radius=1, one_to_one=True)
            self.compare("Cluster", "left", radius=1)
            self.compare("Cluster", "left", k=3, min_size=3, filter='lang != "de"')
            self.compare("Cluster", "left", radius=1, of={"id": "3"})
        self.create("partial", data.generate_fields, fields=FIELDS)
        self.compare("Cluster", "partial", field="embedding", radius=1)

    def test_stems_and_text_joins(self):
        self.create("vocabulary", data.generate_word, metric="MORPH")
        for _ in self.iterate_stages("vocabulary"):
            self.compare("Stem", "vocabulary", words=["walking", "printres", "zzz"])
            self.compare("Stem", "vocabulary", words=data.WORDS, radius=0.2, filter="year > 2010")
            self.compare("Join", "vocabulary", k=1, with_text=True)

    def test_rename_and_drop(self):
        self.create("old", metric="L2")
        self.create("new", data.generate_word, metric="EDIT")
        self.compare_error("AlreadyExists", "RenameCollection", "new", new_name="old")
        self.compare("RenameCollection", "new", new_name="old", replace=True)
        self.compare_error("NotFound", "Count", "new")
        self.compare("Upsert", "old", items=self.generate_items(["added"]))
        self.compare("Search", "old", text="walk")
        self.assertIn("collections", self.compare_outcomes("ListCollections", {}))
        self.compare_error("FailedPrecondition", "DropCollection", "old", only_if_empty=True)
        self.compare("Delete", "old", filter='id != "3"')
        self.compare_error("FailedPrecondition", "DropCollection", "old", only_if_empty=True)
        self.compare("Delete", "old", ids=["3"])
        self.compare("DropCollection", "old", only_if_empty=True)
        self.compare("CreateCollection", "old", metric="L1")
        self.assertEqual(self.compare("Export", "old"), {})

    def test_backups_move_between_modes_and_shard_counts(self):
        self.create("source", data.generate_fields, fields=FIELDS)
        plain = self.enterContext(nearwell.Client(self.server.address))
        cluster = self.enterContext(nearwell.Client(self.cluster.addresses))
        items = self.compare("Export", "source")
        for name, source, shard_count in ("from_plain", plain, 2), ("from_cluster", cluster, 7):
            path = self.cluster.directory / f"{name}.backup"
            self.assertEqual(source.collection("source").backup(path), len(items["items"]))
            self.assertEqual(cluster.check_backup(path), len(items["items"]))
            plain.restore(name, path)
            description = cluster.restore(name, path, shards=shard_count, replicas=1).describe()
            self.assertEqual((description.shards, description.replicas), (shard_count, 1))
            self.assertEqual(self.compare("Export", name), items)
            self.compare("Search", name, id="3")
            self.assertRaises(nearwell.AlreadyExists, cluster.restore, name, path)

    def test_quota_keeps_its_bound_and_certain_radius(self):
        def generate_point(random):
            return {"vector": encode_vector([random.gauss(0, 1) for _ in range(6)])}

        self.create("quota", generate_point, metric="L2", index="LIST_OF_CLUSTERS")
        for _ in self.iterate_stages("quota"):
            for quota in 1, 3, 50, 150, 300, 10_000:
                request = {"collection": "quota", "k": 10, **generate_point(self.random)}
                exact_hits = get_outcome(self.plain, "Search", request)["hits"]
                answer = call(self.choose_node(), "Search", request | {"quota": quota})
                self.assertLessEqual(answer.stats.examined, quota)
                self.assertTrue(answer.exact or quota < 10_000)
                certain_radius = math.inf if answer.exact else answer.certain_radius
                self.assertEqual(
                    [hit.id for hit in answer.hits if hit.distance < certain_radius],
                    [hit["id"] for hit in exact_hits if hit["distance"] < certain_radius],
                )
