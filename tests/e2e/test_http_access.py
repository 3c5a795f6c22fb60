"""HTTP passes the same access, admission, limits and TLS as gRPC, and refuses other sites."""

import json
import os
import socket
import ssl
import subprocess
import time
import unittest

from distributed_cluster import wait_until
from http_calls import HttpTest
from programs import BIN, SANITIZED

DROP = {"collection": "c"}


def format_post(method, body, content_length=None):
    return (
        f"POST /v1/{method} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
        f"Content-Length: {content_length or len(body)}\r\n\r\n{body}"
    ).encode()


class HttpAccessTest(HttpTest):
    def test_other_sites_cannot_call(self):
        self.restart_server("--http-hosts", "Search.test, other.test")
        self.create_points(1)
        port = self.http_address.split(":")[1]
        for host in "site.test", f"site.test:{port}", "127.0.0.1.site.test", "a.search.test":
            self.assert_fails(403, "--http-hosts", "DropCollection", DROP, host=host)
            self.assertEqual(self.send("GET", "/", host=host)[0].status, 403)
        for origin in "http://site.test", "null", "http://127.0.0.1", "http://127.0.0.1:1":
            self.assert_fails(403, "another site", "DropCollection", DROP, origin=origin)
        for content_type in "", "text/plain", "application/x-www-form-urlencoded":
            self.assert_fails(415, "--json", "DropCollection", DROP, content_type=content_type)
        self.assert_fails(415, "--json", "Count", DROP, content_type="text/plain;application/json")
        preflight, _ = self.send("OPTIONS", "/v1/DropCollection", origin="http://site.test")
        self.assertEqual(preflight.status, 403)
        self.assertIsNone(preflight.getheader("Access-Control-Allow-Origin"))

        for host in self.http_address, "LOCALHOST:1", "[::1]:1", "[::1]", "search.test":
            headers = {"host": host, "content_type": "Application/JSON; charset=utf-8"}
            reply = self.call("Count", DROP, origin=f"http://{host}", **headers)
            self.assertEqual(reply["count"], "1")

    def test_every_method_needs_a_token(self):
        self.write_text("tokens", "admin\nteam team-*\n")
        self.restart_server("--token-file", "tokens", NEARWELL_READ_TOKEN="read")
        self.create_points(1, authorization="Bearer admin")
        paths = self.send("GET", "/openapi.json")[1][0]["paths"]
        self.assertIn("/v1/Restore", paths)
        for path in paths:
            method = path.removeprefix("/v1/")
            response, _ = self.assert_fails(401, "requires a token", method, "not JSON")
            self.assertEqual(response.getheader("WWW-Authenticate"), "Bearer")
            self.assert_fails(401, "invalid", method, authorization="Bearer admin2")
        self.assert_fails(403, "read-only", "DropCollection", DROP, authorization="Bearer read")
        self.assert_fails(403, "does not cover", "Count", DROP, authorization="Bearer team")
        self.assertEqual(self.call("Count", DROP, authorization="Bearer read")["count"], "1")
        for path in "/health", "/health/reads":
            self.assertEqual(self.send("GET", path)[1], [{"status": "SERVING"}])

    @unittest.skipUnless(os.geteuid() == 0, "only root can act as another user")
    def test_other_users_need_a_token(self):
        os.seteuid(65533)
        try:
            self.connection.sock = socket.socket()
        finally:
            os.seteuid(0)
        self.connection.sock.connect((self.connection.host, self.connection.port))
        self.assert_fails(401, "only its own user and root", "ListCollections")

    def test_address_beyond_loopback_needs_a_token(self):
        command = [BIN / "nearwell-server", "--data", self.directory / "other"]
        command += ["--listen", "127.0.0.1:0", "--http", "0.0.0.0:0"]
        result = subprocess.run(command, capture_output=True, text=True, check=False, timeout=20)
        self.assertEqual(result.returncode, 1)
        self.assertIn("not a loopback address", result.stderr)

    def test_mutual_tls(self):
        for name, issuer in ("ca", None), ("search.test", "ca"), ("client", "ca"), ("other", None):
            self.create_certificate(name, issuer)
        flags = "--tls-cert search.test.pem --tls-key search.test.key --tls-client-ca ca.pem"
        self.restart_server(*flags.split())
        with self.assertRaises(OSError):
            self.call("ListCollections")

        def connect_as(name):
            context = ssl.create_default_context(cafile=self.directory / "ca.pem")
            if name:
                context.load_cert_chain(*(self.directory / f"{name}.{x}" for x in ("pem", "key")))
            self.connection = self.connect(context)

        for name in None, "other":
            connect_as(name)
            with self.assertRaises(OSError):
                self.call("ListCollections")
        connect_as("client")
        self.create_points(20_000)
        self.assertEqual(sum(len(r["items"]) for r in self.call_stream("Export", DROP)), 20_000)
        self.call("Count", DROP, host="search.test", origin="https://search.test")
        self.assert_fails(403, "--http-hosts", "Count", DROP, host="site.test")

    def test_request_beyond_the_limit_is_refused(self):
        connection = self.open_socket(format_post("Upsert", "", content_length=10**15))
        self.assertRegex(connection.recv(1000), b"(?s)^HTTP/1.1 429.*REQUEST_TOO_LARGE")
        for method in "Upsert", "SearchBatch", "Restore":
            self.assert_fails(429, "exceeds 64 MiB", method, iter([b" " * 2**20] * 65))
        many_items = '{"collection":"c","items":[' + "{}," * 4_000_000 + "{}]}"
        self.assert_fails(429, "too many fields", "Upsert", many_items)
        self.assert_fails(415, "compressed", "Upsert", b"x", content_encoding="gzip")
        if not SANITIZED:
            self.assertLess(self.get_peak_rss_mib(), 400)

    def test_stalled_call_counts_against_max_calls_until_it_is_cancelled(self):
        self.restart_server("--max-calls", 1)

        def list_collections(expected_status):
            response, replies = self.send("POST", "/v1/ListCollections")
            return (response, replies) if response.status == expected_status else None

        head = format_post("Upsert", "", content_length=100)[:-2]
        stalled = self.open_socket(head + b"Expect: 100-continue\r\n\r\n")
        self.assertIn(b"100 Continue", stalled.recv(1000))
        response, [error] = list_collections(429)
        self.assertEqual(response.getheader("Retry-After"), "1")
        self.assertEqual(error["details"][1]["retry_delay"], "0.050s")
        wait_until(lambda: list_collections(200), "a free call", timeout=20)
        self.assertEqual(stalled.recv(1000), b"")

    def test_idle_connections_do_not_keep_others_out(self):
        self.restart_server("--max-calls", 1)
        idle_connections = [self.open_socket(b"POST /v1/") for _ in range(140)]
        self.assertEqual(self.call("ListCollections")["collections"], [])
        self.assertEqual(idle_connections[0].recv(1), b"")

    def test_refused_clients_that_never_read_do_not_keep_others_out(self):
        self.restart_server("--max-calls", 1)
        request = b"GET /v1/" + b"x" * 50 + b" HTTP/1.1\r\nHost: localhost\r\n\r\n"
        for _ in range(131):
            connection = self.enterContext(socket.socket())
            # Small segments and buffers make the server block after few responses.
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 200)
            connection.connect((self.connection.host, self.connection.port))
            connection.sendall(request * 200)
        time.sleep(1)
        self.assertEqual(self.call("ListCollections")["collections"], [])

    def test_upload_that_makes_progress_is_not_stalled(self):
        self.restart_server("--max-calls", 1)
        padding, part_count = b" " * 2**17, 25
        head = format_post("ListCollections", "", 2 + part_count * len(padding))[:-2]
        upload = self.open_socket(head + b"Expect: 100-continue\r\n\r\n")
        self.assertIn(b"100 Continue", upload.recv(1000))
        for _ in range(part_count):
            upload.sendall(padding)
            time.sleep(0.2)
            self.assert_fails(429, "busy", "ListCollections")
        upload.sendall(b"{}")
        self.assertRegex(upload.recv(1000), b"^HTTP/1.1 200")

    def test_headers_are_limited_in_total(self):
        connection = self.open_socket(b"GET /health HTTP/1.1\r\nHost: localhost\r\nX")
        for _ in range(10):
            connection.sendall(b"N: " + b"x" * 10_000 + b"\r\nX")
            time.sleep(0.02)
        connection.sendall(b"N: x\r\n\r\n")
        self.assertRegex(connection.recv(1000), b"^HTTP/1.1 400")

    def test_health_check_needs_no_host(self):
        connection = self.open_socket(b"GET /health HTTP/1.0\r\n\r\n")
        self.assertRegex(connection.recv(1000), b"^HTTP/1.0 200")

    def start_long_call(self):
        """Starts a join that would take minutes, and returns its connection."""
        self.create_points(100_000)
        request = json.dumps({"collection": "c", "radius": 1e9})
        connection = self.open_socket(format_post("Join", request))
        self.assertRegex(connection.recv(1000), b"^HTTP/1.1 200")
        return connection

    def test_closing_the_connection_cancels_a_call(self):
        self.restart_server("--slow-ms", 1)
        self.start_long_call().close()
        wait_until(lambda: "method=Join" in self.read_log() or None, "the join's end", timeout=20)
        self.assertRegex(self.read_log(), "method=Join collection=c .* code=CANCELLED")

    def test_shutdown_cancels_calls_after_the_grace_period(self):
        self.start_long_call()
        start = time.monotonic()
        self.server.terminate()
        self.assertEqual(self.server.wait(30), 0)
        self.assertGreater(time.monotonic() - start, 1.9)
