"""Compares joins and clusterings over several fields with a computation of every pair."""

import csv
import itertools
import math
import random

import nearwell
import numpy as np
import scipy.sparse.csgraph
from python_client import ClientTest

FIELDS = {"name": "jaro_winkler", "code": "edit", "notes": "tfidf", "point": "l2", "taste": "dot"}
DEFAULT_MISSING_DISTANCES = {"name": 1, "notes": 1}


def generate_records(generator, count):
    """Returns records with many repeated values, and some missing or blank ones."""

    def generate_word(letters, min_length):
        return "".join(generator.choices(letters, k=generator.randint(min_length, 4)))

    records = {}
    for number in generator.sample(range(10 * count), count):
        record = {
            "name": generate_word("abcde", 2),
            "code": generate_word("012", 3),
            "notes": " ".join(f"w{generator.randrange(30)}" for _ in range(3)),
            "point": [generator.randrange(40) / 8, generator.randrange(40) / 8],
            "taste": [generator.gauss(0, 1), generator.gauss(0, 1)],
        }
        record = {name: value for name, value in record.items() if generator.random() > 0.07}
        if generator.random() < 0.02:
            record["notes"] = "--"
        records[str(number)] = record, generator.choice([None, *range(6)])
    return records


def take_greedily(pairs, is_self_join):
    taken_a = set()
    taken_b = taken_a if is_self_join else set()
    ordered = ((*sorted((a, b)), d) if is_self_join else (a, b, d) for a, b, d in pairs)
    for a, b, distance in sorted(ordered, key=lambda pair: (pair[2], pair[0], pair[1])):
        if a not in taken_a and b not in taken_b:
            taken_a.add(a)
            taken_b.add(b)
            yield a, b, distance


class LinkageTest(ClientTest):
    def setUp(self):
        super().setUp()
        self.client = self.connect()
        generator = random.Random(1)
        self.records = {
            "a": generate_records(generator, 230),
            "b": generate_records(generator, 200),
        }
        self.collections = {name: self.create_collection(name) for name in self.records}

    def create_collection(self, name):
        collection = self.client.create(name, fields=FIELDS)
        records = self.records[name]
        for ids in list(records)[:150], list(records)[150:]:
            collection.optimize()
            columns = {field: [records[key][0].get(field) for key in ids] for field in FIELDS}
            collection.upsert(columns, ids, [{"group": records[key][1]} for key in ids])
        collection.delete([records.popitem()[0] for _ in range(5)])
        return collection

    def compute_pairs(self, other, weights, missing_distances=None, same=None):
        """Returns the distance of every pair, from a search of each field on its own."""
        missing_distances = DEFAULT_MISSING_DISTANCES | (missing_distances or {})
        a_records, b_records = self.records["a"], self.records[other]
        terms = {field: {} for field in weights}
        for field, distances in terms.items():
            keys = [key for key in a_records if a_records[key][0].get(field, "--") != "--"]
            queries = [a_records[key][0][field] for key in keys]
            answers = self.collections[other].search_batch(queries, field=field, radius=math.inf)
            for a, answer in zip(keys, answers, strict=True):
                for b, distance in zip(answer.ids, answer.distances.tolist(), strict=True):
                    if b_records[b][0][field] != "--":
                        distances[a, b] = distance
        pairs, self.unrelated = [], set()
        for a, b in itertools.product(a_records, b_records):
            total = 0.0
            for field, weight in weights.items():
                total += weight * terms[field].get((a, b), missing_distances.get(field, math.inf))
            if all(
                (a, b) not in distances or (field == "notes" and distances[a, b] == 1)
                for field, distances in terms.items()
            ):
                self.unrelated.add((a, b))
            has_group = a_records[a][1] is not None and a_records[a][1] == b_records[b][1]
            is_compared = any((a, b) in distances for distances in terms.values())
            if (
                is_compared
                and total < math.inf
                and (has_group or not same)
                and (other, b) != ("a", a)
            ):
                pairs.append((a, b, total))
        return pairs

    def test_joins_match_every_pair(self):
        cases = [
            {"weights": {"name": 1, "code": 0.25}, "missing_distances": {"code": 1}},
            {"weights": {"name": 2, "code": 0.1, "point": 0.3}},
            {
                "weights": {"notes": 1, "point": 0.5, "name": 1},
                "missing_distances": {"point": 0},
                "same": "group",
            },
            {"weights": {"taste": 0.2, "name": 1}, "missing_distances": {"taste": -0.1}},
            {"weights": {"notes": 0.7}, "missing_distances": {"notes": 2}},
            {"weights": {"code": 1}, "same": "group"},
            {"weights": {"point": 1}},
        ]
        self.enterContext(self.assertWarnsRegex(nearwell.RequestWarning, "are in no pair"))
        for case, other in itertools.product(cases, "ab"):
            pairs = self.compute_pairs(other, **case)
            distances = sorted(pair[2] for pair in pairs)
            is_self_join = other == "a"
            limits = [distances[30], distances[len(distances) // 20], None]
            for radius, k in itertools.product(limits, [None, 1, 3]):
                expected = [pair for pair in pairs if radius is None or pair[2] <= radius]
                if radius is None:
                    expected = [pair for pair in expected if pair[:2] not in self.unrelated]
                if k:
                    expected.sort(key=lambda pair: (pair[0], pair[2], pair[1]))
                    by_item = itertools.groupby(expected, lambda pair: pair[0])
                    expected = [pair for _, hits in by_item for pair in list(hits)[:k]]
                elif is_self_join:
                    expected = [pair for pair in expected if pair[0] < pair[1]]
                options = case | {
                    "other": None if is_self_join else other,
                    "radius": radius,
                    "k": k,
                }
                with self.subTest(**options):
                    matched = list(self.collections["a"].join(**options, one_to_one=True))
                    self.assert_same_pairs(matched, list(take_greedily(expected, is_self_join)))
                    if k or radius is not None:
                        found = sorted(self.collections["a"].join(**options))
                        self.assert_same_pairs(found, sorted(expected))

    def assert_same_pairs(self, found, expected):
        self.assertEqual({pair[:2] for pair in found} ^ {pair[:2] for pair in expected}, set())
        np.testing.assert_allclose([p[2] for p in found], [p[2] for p in expected], 1e-12, 1e-15)

    def test_clusters_are_the_components_of_the_pairs(self):
        case = {
            "weights": {"name": 1, "code": 0.25},
            "missing_distances": {"code": 2},
            "same": "group",
        }
        index = {key: position for position, key in enumerate(self.records["a"])}
        links = np.zeros((len(index), len(index)))
        for a, b, distance in self.compute_pairs("a", **case):
            links[index[a], index[b]] = distance <= 0.5
        labels = scipy.sparse.csgraph.connected_components(links)[1]
        clustering = self.collections["a"].cluster(radius=0.5, **case)
        expected = labels[[index[key] for key in clustering.ids]]
        np.testing.assert_array_equal(
            clustering.clusters[:, None] == clustering.clusters, expected[:, None] == expected
        )
        one = self.collections["a"].cluster(radius=0.5, of_id=clustering.ids[0], **case)
        self.assertEqual(one.ids, clustering.ids[: (clustering.clusters == 0).sum()])
        self.assertEqual(
            one.fields["name"], [self.records["a"][key][0].get("name") for key in one.ids]
        )
        self.assertEqual(len(self.collections["a"].cluster(**case)), len(index))

    def test_identical_and_competing_records_are_matched(self):
        ids = [f"{number:04}" for number in range(600)]
        same = self.client.create("same", fields={"x": "edit", "y": "edit"})
        same.upsert({"x": ["a"] * 600, "y": ["b"] * 600}, ids)
        expected = [(a, b, 0) for a, b in zip(ids[::2], ids[1::2], strict=True)]
        self.assertEqual(list(same.join(one_to_one=True)), expected)
        self.assertEqual(sorted(same.join(k=1))[:2], [("0000", "0001", 0), ("0001", "0000", 0)])
        left, right = (self.client.create(name, "l2") for name in ("left", "right"))
        left.upsert(np.arange(600)[:, None], ids)
        right.upsert(np.arange(1000, 1600)[:, None], ids)
        pairs = left.join(right, one_to_one=True)
        self.assertEqual((pairs.a, pairs.b), (ids[::-1], ids))


class LinkageCommandTest(ClientTest):
    def setUp(self):
        super().setUp()
        self.write_text(
            "a.csv",
            "id,name,city,year\n1,Ann <b> Lee,Oslo,1990\n2,=Bo Kim,Graz,1985\n"
            "3,Ann <b> Lea,,1990\n",
        )
        self.write_text(
            "b.csv",
            "ID;Full name;City;year;phone\nx;Bo Kim;Graz;1985;555\ny;Ann <b> Lee;Olso;1990;\n",
        )
        fields = ["--field", "name:jaro_winkler", "--field", "city:jaro_winkler"]
        self.spawn_cli("import", "a", "a.csv", *fields).communicate()
        self.spawn_cli(
            "import", "b", "b.csv", *fields, "--field-column", "name=Full name"
        ).communicate()

    def test_matched_records_are_side_by_side(self):
        flags = ["--one-to-one", "--same", "year", "--select", "phone", "--format", "csv"]
        rows = list(csv.DictReader(self.run_cli("join", "a", "b", *flags).splitlines()))
        self.assertEqual(
            [(row["a"], row["b"], row["a_name"], row["b_city"], row["b_phone"]) for row in rows],
            [("2", "x", "'=Bo Kim", "Graz", "555"), ("1", "y", "Ann <b> Lee", "Olso", "")],
        )
        self.assertEqual(rows[1]["distance"], rows[1]["distance_city"])
        frame = (
            self.connect().collection("a").join("b", one_to_one=True, select="phone").to_pandas()
        )
        self.assertEqual((list(frame.b_name), frame.b_phone[0]), (["Bo Kim", "Ann <b> Lee"], 555))

    def test_report_marks_differences(self):
        flags = ["--radius", 0.5, "--missing-distance", "city=0.2", "--report", "r.html"]
        self.run_cli("cluster", "a", *flags)
        page = (self.directory / "r.html").read_text()
        self.assertIn("<td class=differs><bdi>Ann &lt;b&gt; <mark>Lea</mark></bdi>", page)

    def test_columns_are_joined_and_markers_are_reported(self):
        self.write_text("c.csv", "id,first,last,town,lon,lat\n1,Ann,Lee,N/A,10.5,59.5\n")
        flags = ["--field", "name:edit", "--field", "town:edit", "--field", "at:haversine"]
        flags += ["--field-column", "name=first,last", "--field-column"]
        self.assertIn(
            "latitude first", self.run_cli_error("import", "c", "c.csv", *flags, "at=lon,lat")
        )
        notices = self.spawn_cli("import", "c", "c.csv", *flags, "at=lat,lon").communicate()[1]
        self.assertIn('give --missing "N/A"', notices)
        self.run_cli("import", "c", "c.csv", *flags, "at=lat,lon", "--missing", "N/A")
        expected = {"name": {"text": "Ann Lee"}, "at": {"vector": [59.5, 10.5]}}
        self.assertEqual(self.run_cli_jsonl("get", "c", 1)[0]["fields"], expected)
        self.spawn_cli("import", "d", "c.csv", "--metric", "haversine").communicate()
        self.assertEqual(self.run_cli_jsonl("get", "d", 1)[0]["vector"], [59.5, 10.5])

    def test_mistakes_are_named(self):
        self.run_cli("create", "c", "--field", "name:edit", "--field", "town:edit")
        for expected, arguments in [
            ("expected one of name, town", ["c"]),
            ("differ in metric", ["c", "--field", "name"]),
            ("expected an attribute", ["b", "--same", "city"]),
            ("weight is -1", ["b", "--weight", "name=-1"]),
            ("no --weight does", ["b", "--weight", "name=1", "--missing-distance", "city=1"]),
            ("expected 0 to 1e+100", ["b", "--missing-distance", "city=1e308"]),
            ("not based on a similarity", ["b", "--min-similarity", 0.5]),
        ]:
            self.assertIn(expected, self.run_cli_error("join", "a", *arguments, "--one-to-one"))
