"""Default settings keep data and tokens from other users, proxies and the Docker build."""

import os
import re
import socket
import stat
import subprocess
import sys
import unittest

from programs import ROOT, ServerTest

OTHER_USER = 65533

# Calls the server at sys.argv[1] as the user sys.argv[2], and prints the outcomes.
CALL_AS_USER = """
import os, sys
import nearwell
with nearwell.Client(sys.argv[1]) as client:
    os.seteuid(int(sys.argv[2]))
    print(client.is_serving())
    try:
        print(len(client.collections()))
    except nearwell.Unauthenticated as error:
        print(error)
"""


class PrivacyTest(ServerTest):
    def call_as_user(self, user, **variables):
        command = [sys.executable, "-B", "-c", CALL_AS_USER, self.address, str(user)]
        return subprocess.check_output(command, text=True, env=os.environ | variables)

    @unittest.skipUnless(os.geteuid() == 0, "only root can act as another user")
    def test_other_users_need_a_token(self):
        self.assertRegex(self.call_as_user(OTHER_USER), "^True\n.*only its own user and root")
        self.assertEqual(self.call_as_user(0), "True\n0\n")
        self.restart_server(NEARWELL_TOKEN="secret")
        self.assertEqual(self.call_as_user(OTHER_USER, NEARWELL_TOKEN="secret"), "True\n0\n")
        self.restart_server("--no-auth")
        self.assertEqual(self.call_as_user(OTHER_USER), "True\n0\n")

    @unittest.skipUnless(os.geteuid() == 0, "only root can act as another user")
    def test_own_user_and_root_need_no_token(self):
        own_user = OTHER_USER - 1
        os.chown(self.directory, own_user, own_user)
        # The capability lets it load the program from a checkout that only root can read.
        self.launcher = ["setpriv", f"--reuid={own_user}", "--inh-caps=+dac_read_search"]
        self.launcher += ["--ambient-caps=+dac_read_search"]
        self.restart_server("--data", "own")
        self.assertEqual(self.call_as_user(own_user), "True\n0\n")
        self.assertEqual(self.call_as_user(0), "True\n0\n")
        self.assertIn("only its own user", self.call_as_user(OTHER_USER))

    def test_data_is_private_in_a_directory_that_already_exists(self):
        self.addCleanup(os.umask, os.umask(0o022))
        data = self.directory / "existing"
        data.mkdir()
        self.restart_server("--data", data)
        self.run_cli("import", "w", self.write_text("w.txt", "one\n"), "--metric", "edit")
        self.stop_server(self.server)
        modes = {path: path.stat().st_mode for path in data.rglob("*")}
        self.assertIn(data / "records" / "CURRENT", modes)
        self.assertEqual([path for path, mode in modes.items() if mode & 0o077], [])

        for name in ("records", "pages"):
            (data / name).chmod(0o755)
        self.start_server("--data", data)
        for name in ("records", "pages"):
            self.assertEqual(stat.S_IMODE((data / name).stat().st_mode), 0o700)

    def test_loopback_calls_bypass_proxies(self):
        proxy = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        proxy.setblocking(False)
        url = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        self.variables = dict.fromkeys(("grpc_proxy", "https_proxy", "http_proxy"), url)
        self.variables |= {"no_proxy": "", "no_grpc_proxy": ""}
        port = self.address.split(":")[1]
        for host in ("127.0.0.1", "localhost", "dns:///127.0.0.1", "ipv4:127.0.0.1"):
            self.run_cli("list", "--server", f"{host}:{port}")
        self.assertRaises(BlockingIOError, proxy.accept)

    def test_token_needs_tls_beyond_loopback(self):
        # The proxy is a mock on loopback, so no connection leaves the machine.
        proxy = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        proxy.setblocking(False)
        self.variables = {
            "NEARWELL_TOKEN": "secret",
            "grpc_proxy": f"http://127.0.0.1:{proxy.getsockname()[1]}",
            "no_proxy": "",
            "no_grpc_proxy": "",
        }
        command = ("list", "--server", "192.0.2.1:7450", "--timeout", 1)
        self.assertIn("--allow-plaintext", self.run_cli_error(*command))
        self.assertRaises(BlockingIOError, proxy.accept)
        for flag in ("--allow-plaintext", "--tls"):
            self.assertNotIn("refusing", self.run_cli_error(*command, flag))
            proxy.accept()[0].close()


def is_in_docker_context(path):
    """Applies .dockerignore, in which the last pattern that matches a path or a parent decides."""
    included = True
    for line in (ROOT / ".dockerignore").read_text().splitlines():
        if line and not line.startswith("#"):
            pattern = re.escape(line.removeprefix("!"))
            pattern = pattern.replace(r"\*", "[^/]*")
            if re.fullmatch(f"{pattern}(?:/.*)?", path):
                included = line.startswith("!")
    return included


class DockerContextTest(unittest.TestCase):
    def test_includes_every_source_file(self):
        directories = ("base", "client/cli", "client/readers", "core", "proto", "server", "storage")
        for directory in (*directories, "client/console/public", "client/console/src"):
            paths = [path for path in (ROOT / directory).rglob("*") if path.is_file()]
            self.assertTrue(paths)
            for path in paths:
                self.assertTrue(is_in_docker_context(str(path.relative_to(ROOT))), path)

    def test_excludes_data_backups_and_keys(self):
        for directory in ("", "docker/", "server/", "client/python/"):
            for name in ("data/records/000008.sst", "a.backup", "tls.key", ".env", "tokens.txt"):
                self.assertFalse(is_in_docker_context(directory + name), directory + name)
