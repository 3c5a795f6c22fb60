"""The base class of tests that call the server over HTTP."""

import http.client
import json
import re
import socket

from programs import ServerTest


class HttpTest(ServerTest):
    """Starts each server with --http."""

    def start_server(self, *flags, **variables):
        super().start_server("--http", "127.0.0.1:0", *flags, **variables)
        self.http_address = re.search(r"http on (\S+)", self.read_log())[1]
        self.connection = self.connect()

    def connect(self, tls_context=None):
        if tls_context:
            connection = http.client.HTTPSConnection(self.http_address, context=tls_context)
        else:
            connection = http.client.HTTPConnection(self.http_address)
        connection.timeout = 60
        self.addCleanup(connection.close)
        return connection

    def open_socket(self, data=b""):
        host, port = self.http_address.split(":")
        connection = self.enterContext(socket.create_connection((host, port), timeout=60))
        connection.sendall(data)
        return connection

    def send(self, method, path, body=None, **headers):
        """Returns the response, and the JSON on each line of its body."""
        headers = {"content_type": "application/json"} | headers
        self.connection.request(
            method,
            path,
            json.dumps(body) if isinstance(body, dict) else body,
            {name.replace("_", "-"): value for name, value in headers.items() if value},
        )
        response = self.connection.getresponse()
        return response, [json.loads(line) for line in response.read().splitlines()]

    def call_stream(self, method, body=None, **headers):
        response, replies = self.send("POST", f"/v1/{method}", body, **headers)
        self.assertEqual(response.status, 200, replies)
        return replies

    def call(self, method, body=None, **headers):
        [reply] = self.call_stream(method, body, **headers)
        return reply

    def assert_fails(self, status, message, method, body=None, **headers):
        """Returns the response and its google.rpc.Status."""
        response, [error] = self.send("POST", f"/v1/{method}", body, **headers)
        self.assertEqual(response.status, status, error)
        self.assertIn(message, error["message"])
        return response, error

    def create_points(self, count, **headers):
        """Creates the collection `c`, whose item i is at (i, 0)."""
        self.call("CreateCollection", {"collection": "c", "metric": "L2"}, **headers)
        items = [{"id": str(i), "vector": [i, 0], "attributes": {"n": i}} for i in range(count)]
        self.call("Upsert", {"collection": "c", "items": items}, **headers)
