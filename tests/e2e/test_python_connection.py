"""Tests the Python client's timeouts, proxy handling and plaintext guard."""

import socketserver
import threading
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import nearwell
from python_client import ClientTest

TOKEN = "t" * 16


class FrozenServerTest(ClientTest):
    def test_keepalive_ends_calls_without_timeout(self):
        words = self.connect().create("words", "edit")
        words.upsert(["x" * 5000] * 5000)
        batches = words.export_batches()
        next(batches)
        executor = self.enterContext(ThreadPoolExecutor(2))
        self.freeze_server()
        for future in executor.submit(words.search, "a"), executor.submit(list, batches):
            self.assertIsInstance(future.exception(timeout=45), nearwell.Unavailable)

    def test_timeout_comes_from_argument_or_else_environment(self):
        clients = []
        for variable, argument in ("0.5", None), ("1000", 0.5):
            with mock.patch.dict("os.environ", NEARWELL_TIMEOUT=variable):
                clients.append(self.connect(timeout=argument))
        executor = self.enterContext(ThreadPoolExecutor(1))
        self.freeze_server()
        for client in clients:
            start_time = time.monotonic()
            error = executor.submit(client.collections).exception(timeout=5)
            self.assertIsInstance(error, nearwell.DeadlineExceeded)
            self.assertGreater(time.monotonic() - start_time, 0.45)


class SeveralAddressesTest(ClientTest):
    def test_checks_the_tls_name_of_each_address(self):
        self.create_certificate("ca")
        self.create_certificate("server", issuer="ca")
        self.restart_server("--tls-cert", "server.pem", "--tls-key", "server.key")
        self.variables["NEARWELL_TLS_CA"] = tls_ca = str(self.directory / "ca.pem")
        # The certificate names only 127.0.0.1.
        wrong_name = self.address.replace("127.0.0.1", "localhost")
        self.address = f"{wrong_name},{self.address}"
        self.assertEqual(self.connect(tls_ca=tls_ca).collections(), [])
        self.run_cli("list")
        self.address = f"{wrong_name},dns:///{wrong_name}"
        self.assertRaises(nearwell.Unavailable, self.connect(tls_ca=tls_ca).collections)
        self.assertIn("was not sent", self.run_cli_error("list"))


class ProxyTest(ClientTest):
    def start_mock_proxy(self):
        """Returns the URL of a proxy that forwards nothing, and the list of its requests."""
        request_lines = []

        class Handler(socketserver.StreamRequestHandler):
            def handle(self):
                request_lines.append(self.rfile.readline().decode())

        proxy = self.enterContext(socketserver.TCPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=proxy.serve_forever).start()
        self.addCleanup(proxy.shutdown)
        return f"http://127.0.0.1:{proxy.server_address[1]}", request_lines

    def test_loopback_bypasses_proxy(self):
        self.restart_server(NEARWELL_TOKEN=TOKEN)
        proxy_url, request_lines = self.start_mock_proxy()
        variables = dict.fromkeys(["grpc_proxy", "https_proxy", "http_proxy"], proxy_url)
        variables |= {"no_proxy": "", "no_grpc_proxy": "", "NEARWELL_TOKEN": TOKEN}
        port = self.address.rpartition(":")[2]
        hosts = ["127.0.0.1", "localhost", "dns:///localhost", "ipv4:127.0.0.1"]
        program = f"""
            import nearwell
            for host in {hosts}:
                print(nearwell.Client(host + ":{port}").collections())
        """
        self.assertEqual(self.run_program(program, **variables), "[]\n" * len(hosts))
        self.assertEqual(request_lines, [])

        # A default channel shows that these variables do route calls to the proxy.
        program = f"""
            import contextlib, grpc
            with contextlib.suppress(grpc.RpcError):
                grpc.insecure_channel("{self.address}").unary_unary("/a/b")(b"", timeout=5)
        """
        self.run_program(program, **variables)
        self.assertRegex(request_lines[0], f"^CONNECT {self.address} ")


class SettingsTest(unittest.TestCase):
    """Only constructs clients. Mocks take the place of gRPC's channels, so nothing connects."""

    # These addresses are reserved for documentation.
    REMOTE_TARGETS = (
        "192.0.2.1:7450",
        "192.0.2.1",
        "[2001:db8::1]:7450",
        "[::ffff:192.0.2.1]:7450",
        "dns:///192.0.2.1:7450",
        "ipv4:127.0.0.1:7450,192.0.2.1:7450",
    )
    LOCAL_TARGETS = (
        "127.0.0.1:7450",
        "127.8.9.1",
        "localhost:7450",
        "0.0.0.0:7450",
        "[::1]:7450",
        "[::1]",
        "[::ffff:127.0.0.1]:7450",
        "dns:///localhost:7450",
        "ipv4:127.0.0.1:7450,127.0.0.2:7450",
        "unix:nearwell.socket",
    )

    def setUp(self):
        self.enterContext(mock.patch.dict("os.environ", clear=True))
        self.enterContext(mock.patch("grpc.insecure_channel"))
        self.enterContext(mock.patch("grpc.secure_channel"))

    def is_token_refused(self, target, variables=(), **settings):
        try:
            with mock.patch.dict("os.environ", variables):
                nearwell.Client(target, **settings)
        except nearwell.InvalidArgument as error:
            self.assertIn("allow_plaintext=True", str(error))
            self.assertNotIn(TOKEN, str(error))
            return True
        return False

    def test_refuses_plaintext_token_only_beyond_loopback(self):
        for target in self.REMOTE_TARGETS + self.LOCAL_TARGETS:
            with self.subTest(target):
                expected = target in self.REMOTE_TARGETS
                self.assertEqual(self.is_token_refused(target, token=TOKEN), expected)

    def test_tls_or_explicit_consent_permits_token(self):
        for variables, settings, expected in [
            ({}, {}, True),
            ({}, {"token": ""}, False),
            ({}, {"tls": True}, False),
            ({}, {"allow_plaintext": True}, False),
            ({"NEARWELL_TLS": "1"}, {}, False),
            ({"NEARWELL_ALLOW_PLAINTEXT": "True"}, {}, False),
            ({"NEARWELL_ALLOW_PLAINTEXT": "0"}, {}, True),
            ({"NEARWELL_ALLOW_PLAINTEXT": "never"}, {}, True),
            ({"NEARWELL_ALLOW_PLAINTEXT": "1"}, {"allow_plaintext": False}, True),
        ]:
            with self.subTest(variables=variables, settings=settings):
                environment = variables | {"NEARWELL_TOKEN": TOKEN}
                is_refused = self.is_token_refused("192.0.2.1:7450", environment, **settings)
                self.assertEqual(is_refused, expected)

    def test_rejects_invalid_timeout_variable(self):
        for value in "5s", "0", "-1", "nan", "inf":
            with (
                self.subTest(value),
                mock.patch.dict("os.environ", NEARWELL_TIMEOUT=value),
                self.assertRaisesRegex(nearwell.InvalidArgument, f"NEARWELL_TIMEOUT is '{value}'"),
            ):
                nearwell.Client("127.0.0.1:0")
