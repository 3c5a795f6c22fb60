"""Calls, streams and errors over HTTP."""

import base64
import json
import re
import subprocess

from http_calls import HttpTest
from programs import ROOT


def get_hit_ids(reply):
    return [hit["id"] for hit in reply["hits"]]


class HttpCallsTest(HttpTest):
    def test_search_equals_grpc_and_reuses_the_connection(self):
        self.create_points(50)
        first_socket = self.connection.sock
        reply = self.call("Search", {"collection": "c", "vector": [7.3, 1], "filter": "n != 7"})
        [expected] = self.run_cli_jsonl("search", "c", "--vector", "7.3,1", "--filter", "n != 7")
        self.assertEqual(reply["hits"], expected["hits"])
        self.assertEqual(get_hit_ids(reply)[:3], ["8", "6", "9"])
        self.assertIs(self.connection.sock, first_socket)

    def test_streams_are_json_lines(self):
        self.create_points(20_000)
        response, replies = self.send("POST", "/v1/Export", {"collection": "c"})
        self.assertEqual(response.getheader("Content-Type"), "application/jsonl")
        self.assertGreater(len(replies), 1)
        ids = [item["id"] for reply in replies for item in reply["items"]]
        self.assertEqual(ids, [str(i) for i in range(20_000)])
        self.assertEqual(self.call_stream("Get", {"collection": "c", "ids": ["none"]}), [])

    def test_large_batch_needs_no_reader_while_it_is_sent(self):
        self.create_points(100)
        queries = [{"vector": [i % 100, 0]} for i in range(1000)]
        line = json.dumps({"collection": "c", "k": 5, "queries": queries}) + " " * 300_000 + "\r\n"
        replies = self.call_stream("SearchBatch", line * 30, content_type="application/jsonl")
        nearest = [get_hit_ids(a["result"])[0] for reply in replies for a in reply["answers"]]
        self.assertEqual(nearest, [str(i % 100) for i in range(30_000)])

    def test_requests_of_a_stream_may_be_indented_and_cut_anywhere(self):
        self.create_points(3)
        requests = [
            {"collection": "c", "filter": 'id != "}\\\\" AND id != "\\"{"', "queries": [{"id": i}]}
            for i in "21"
        ]
        body = "".join(json.dumps(request, indent=2) for request in requests).encode("utf-8-sig")
        replies = self.call_stream("SearchBatch", (bytes([byte]) for byte in body))
        nearest = [get_hit_ids(a["result"])[0] for reply in replies for a in reply["answers"]]
        self.assertEqual(nearest, ["2", "1"])

    def test_error_after_a_reply_is_the_last_line(self):
        self.create_points(3)
        request = json.dumps({"collection": "c", "queries": [{"id": "1"}]})
        first, last = self.call_stream("SearchBatch", request + request[:-1])
        self.assertEqual(len(first["answers"]), 1)
        self.assertRegex(last["error"]["message"], "^request 2: .*not valid JSON")
        self.assert_fails(404, "no collection", "Export", {"collection": "none"})

    def test_backup_and_restore(self):
        self.create_points(20_000)
        replies = self.call_stream("Backup", {"collection": "c"})
        backup = b"".join(base64.b64decode(reply["data"]) for reply in replies)
        (self.directory / "backup").write_bytes(backup)
        self.run_cli("restore", "c", "backup", "--check")
        lines = [json.dumps({"data": reply["data"]}).encode() for reply in replies]
        first_line = b'{"collection":"copy"}\n'
        self.assert_fails(400, "truncated", "Restore", iter([first_line, *lines[:-1]]))
        self.assertEqual(self.call("Restore", iter([first_line, *lines])), {"items": "20000"})
        self.assertEqual(self.run_cli("export", "copy"), self.run_cli("export", "c"))

    def test_errors_have_their_status_and_details(self):
        self.create_points(1)
        self.assert_fails(409, "exists", "CreateCollection", {"collection": "c", "metric": "L2"})
        items = [{"id": "a", "vector": [1, 2]}, {"id": "b", "vector": [1]}]
        _, error = self.assert_fails(
            400, "dimension", "Upsert", {"collection": "c", "items": items}
        )
        info, bad_request = error["details"]
        self.assertEqual((error["code"], info["reason"]), (3, "DIMENSION_MISMATCH"))
        self.assertEqual(bad_request["field_violations"][0]["field"], "items[1].vector")
        self.assertEqual(self.call("Count", {"collection": "c"})["count"], "1")
        self.assert_fails(404, "the methods are CreateCollection, ", "search")
        response, _ = self.send("GET", "/v1/Search")
        self.assertEqual((response.status, response.getheader("Allow")), (405, "POST"))
        self.assert_fails(400, "\\xff", "Search", b"\xff")
        self.assert_fails(403, "\\xff", "Search", origin="\xff")
        self.assertEqual(self.send("GET", "/../etc/passwd")[0].status, 404)

    def test_malformed_http_is_refused(self):
        post = b"POST /v1/Count HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
        for request in (
            b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n",
            post + b"Cookie: " + b"x" * 100_000 + b"\r\n\r\n",
            post + b"Content-Length: 2\r\nContent-Length: 3\r\n\r\n{} ",
            post + b"Transfer-Encoding: gzip, chunked\r\n\r\n",
            post + b"Host: site.test\r\n\r\n",
            post + b"Transfer-Encoding: chunked\r\n\r\nzz\r\n",
            post + b"Transfer-Encoding: chunked\r\n\r\n1;" + b"x" * 100_000,
        ):
            with self.subTest(request[:150]), self.open_socket(request).makefile("rb") as response:
                self.assertRegex(response.read(), rb"^HTTP/1.1 400 (?s:.*)Connection: close")

    def test_write_whose_body_is_cut_short_has_no_effect(self):
        self.create_points(1)
        body = b'{"collection":"c"}'
        connection = self.open_socket(
            b"POST /v1/DropCollection HTTP/1.1\r\nHost: localhost\r\n"
            b"Content-Type: application/json\r\nContent-Length: 100\r\n\r\n" + body
        )
        connection.shutdown(1)
        self.assertRegex(connection.recv(1000), b"^HTTP/1.1 499")
        self.assertEqual(self.call("Count", body)["count"], "1")

    def test_stream_to_an_http_1_0_proxy_ends_with_the_connection(self):
        self.create_points(2)
        connection = self.open_socket(
            b"POST /v1/Export HTTP/1.0\r\nHost: localhost\r\nContent-Type: application/json\r\n"
            b'Content-Length: 18\r\n\r\n{"collection":"c"}'
        )
        with connection.makefile("rb") as response:
            self.assertEqual(len(json.loads(response.read().split(b"\r\n\r\n")[1])["items"]), 2)

    def test_expect_continue_is_answered_before_the_body(self):
        connection = self.open_socket(
            b"POST /v1/ListCollections HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\n"
            b"Content-Type: application/json\r\nContent-Length: 2\r\n\r\n"
        )
        self.assertEqual(connection.recv(1000), b"HTTP/1.1 100 Continue\r\n\r\n")
        connection.sendall(b"{}")
        self.assertRegex(connection.recv(1000), b"^HTTP/1.1 200")

    def test_documented_curl_commands_succeed(self):
        for page in "README.md", "docs/http.md":
            self.restart_server("--data", page.replace("/", "-"))
            commands = re.findall(r"^curl .*", (ROOT / page).read_text(), re.M)
            self.assertGreater(len(commands), 2)
            for command in commands:
                script = command.replace("127.0.0.1:7480", self.http_address)
                script = script.replace("curl ", "curl -sS --noproxy '*' --fail-with-body ")
                result = subprocess.run(
                    ["bash", "-o", "pipefail", "-c", script],
                    cwd=self.directory,
                    capture_output=True,
                    check=False,
                )
                self.assertEqual(result.returncode, 0, (command, result.stdout, result.stderr))
