"""Checks the server against its own OpenAPI document, with requests that schemathesis generates."""

import json

import schemathesis
from http_calls import HttpTest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

# The checks that every valid request is accepted and every invalid one refused do not apply. A
# request may name no collection, and the proto3 JSON mapping also takes null, and "1" for 1.
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]
FIELDS = [{"name": "word", "metric": "MORPH"}, {"name": "point", "metric": "L2"}]
ITEMS = [
    {
        "id": word,
        "fields": {"word": {"text": word}, "point": {"vector": [index, 1]}},
        "attributes": {"n": index, "tags": ["a", None]},
    }
    for index, word in enumerate(["walk", "walked", "walking", "talk"])
]
# Random requests seldom succeed, so these show the replies.
VALID_REQUESTS = {
    "CreateCollection": {"fields": FIELDS, "allow_existing": True},
    "Upsert": {"items": ITEMS, "unless_within": 0.5, "field": "point"},
    "Optimize": {},
    "GetCollection": {"with_distances": True, "with_recall": True, "with_attributes": True},
    "ListCollections": None,
    "ListNodes": {},
    "Get": {"ids": ["walk"]},
    "Export": {},
    "List": {"page_size": 1},
    "Count": {"group_by": "tags"},
    "Search": {"id": "walk", "explain": True, "with_vectors": True},
    "SearchBatch": {"queries": [{"vector": [0, 0]}], "quota": 1, "columnar": True},
    "Join": {"k": 1, "with_text": True, "select": ["n"]},
    "Cluster": {"radius": 2, "with_text": True},
    "Stem": {"words": ["walks"], "field": "word"},
    "Update": {"ids": ["walk"], "set": {"n": 9}},
    "Delete": {"ids": ["talk"]},
    "Backup": {},
    "RenameCollection": {"new_name": "renamed"},
    "DropCollection": {"collection": "renamed"},
}


@schemathesis.deserializer("application/jsonl")
def deserialize_last_line(_context, response):
    """The schema of a stream is that of each line, and the last may be an error."""
    return json.loads(response.content.splitlines()[-1]) if response.content else {}


class OpenApiTest(HttpTest):
    def setUp(self):
        super().setUp()
        self.schema = schemathesis.openapi.from_url(f"http://{self.http_address}/openapi.json")

    def test_document_is_valid(self):
        self.schema.validate()
        search = self.schema.raw_schema["components"]["schemas"]["SearchRequest"]
        self.assertIn("nearest items", search["properties"]["k"]["description"])

    def test_successful_replies_match_the_document(self):
        def call(method, body):
            case = self.schema[f"/v1/{method}"]["POST"].Case(
                body=body, media_type="application/json"
            )
            response = case.call_and_validate(checks=CHECKS)
            self.assertEqual(response.status_code, 200, response.text)
            return [json.loads(line) for line in response.content.splitlines()]

        replies = {
            method: call(method, {} if body is None else {"collection": "c"} | body)
            for method, body in VALID_REQUESTS.items()
        }
        backup = "".join(json.dumps({"data": reply["data"]}) for reply in replies["Backup"])
        replies["Restore"] = self.call("Restore", '{"collection":"c"}' + backup)
        self.assertEqual(replies["Restore"], {"items": "3"})
        self.assertCountEqual(
            [f"/v1/{method}" for method in replies], self.schema.raw_schema["paths"]
        )

    def test_generated_requests_get_documented_replies(self):
        status_codes = set()

        @settings(
            max_examples=15,
            derandomize=True,
            database=None,
            deadline=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(st.data())
        def check_operation(strategy, data):
            case = data.draw(strategy)
            if isinstance(case.body, dict) and "collection" in case.body:
                case.body["collection"] = "c"
            status_codes.add(case.call_and_validate(checks=CHECKS).status_code)

        for path in self.schema.raw_schema["paths"]:
            self.send("POST", "/v1/CreateCollection", {"collection": "c", "fields": FIELDS})
            self.call("Upsert", {"collection": "c", "items": ITEMS})
            for mode in GenerationMode:
                check_operation(self.schema[path]["POST"].as_strategy(generation_mode=mode))
        self.assertLessEqual({200, 400}, status_codes)
