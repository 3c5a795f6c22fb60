import os
import re
import resource
import subprocess
import urllib.request

from programs import BIN, ServerTest

TOKEN = "w-0123456789abcdef"
READ_TOKEN = "r-0123456789abcdef"


class OperationsTest(ServerTest):
    def get_startup_error(self, *flags, **variables):
        """Runs a server that must fail to start, and returns its stderr."""
        command = [BIN / "nearwell-server", "--data", "other", "--listen", "127.0.0.1:0", *flags]
        result = subprocess.run(
            command,
            cwd=self.directory,
            env=os.environ | variables,
            capture_output=True,
            text=True,
            timeout=60,
            check=False,
        )
        self.assertGreater(result.returncode, 0)
        return result.stderr

    def test_tokens_come_from_files_or_the_environment_and_are_never_logged(self):
        read_token_path = self.write_text("readers", f"\ufeffanother\r\n\r\n{READ_TOKEN}\r\n")
        self.restart_server(
            "--read-token-file", read_token_path, "--slow-ms", 1, NEARWELL_TOKEN=TOKEN
        )
        self.assertIn("NEARWELL_TOKEN", self.run_cli_error("list"))
        self.assertEqual(self.run_cli("health"), "Serving.\n")
        write_token_flags = ("--token-file", self.write_text("writer", TOKEN + "\n"))
        words = self.write_text("w.txt", "".join(f"{i * 7919}\n" for i in range(50_000)))
        self.run_cli("import", "w", words, "--metric", "edit", *write_token_flags)

        self.variables["NEARWELL_TOKEN"] = READ_TOKEN
        self.run_cli("search", "w", "private", "-k", 9999, "--filter", 'NOT id = "hidden"')
        self.assertIn("read-only", self.run_cli_error("drop", "w"))
        self.variables["NEARWELL_TOKEN"] = "wrong-0123456789abcdef"
        self.assertIn("token is invalid", self.run_cli_error("list"))

        log = self.read_log()
        self.assertIn("slow call: method=Search collection=w", log)
        self.assertNotRegex(log, "0123456789abcdef|private|hidden")

    def test_rejects_unsafe_or_invalid_settings(self):
        self.assertIn("--no-auth", self.get_startup_error("--listen", "0.0.0.0:0"))
        self.assertIn("NEARWELL_TOKEN contains no token", self.get_startup_error(NEARWELL_TOKEN=""))
        self.assertIn(
            "one token per line",
            self.get_startup_error("--token-file", self.write_text("t", "# a")),
        )
        self.assertIn("--memory", self.get_startup_error(NEARWELL_MEMORY="plenty"))
        self.assertIn("port is in use", self.get_startup_error("--listen", self.address))
        self.assertIn("port is in use", self.get_startup_error("--metrics", self.address))

    def test_flags_come_from_the_environment_unless_given(self):
        self.restart_server(NEARWELL_THREADS="7", NEARWELL_MEMORY="1GiB", NEARWELL_NO_AUTH="false")
        self.assertIn("7 threads, 256 MiB", self.read_log())

    def test_tls_and_mutual_tls(self):
        for name, issuer in ("ca", None), ("server", "ca"), ("client", "ca"), ("stranger", None):
            self.create_certificate(name, issuer)
        tls_flags = ("--tls-cert", "server.pem", "--tls-key", "server.key")
        self.assertIn(
            "not the unencrypted PEM key", self.get_startup_error(*tls_flags[:3], "client.key")
        )
        self.assertIn("--tls-key", self.get_startup_error("--tls-client-ca", "ca.pem"))

        self.restart_server(*tls_flags)
        self.run_cli("list", "--tls-ca", "ca.pem")
        self.run_cli_error("list")
        self.run_cli_error("list", "--tls-ca", "stranger.pem")

        self.restart_server(*tls_flags, "--tls-client-ca", "ca.pem")
        self.variables["NEARWELL_TLS_CA"] = "ca.pem"
        self.run_cli("list", "--client-cert", "client.pem", "--client-key", "client.key")
        self.run_cli_error("list")
        self.run_cli_error("list", "--client-cert", "stranger.pem", "--client-key", "stranger.key")

    def test_exports_metrics_without_collection_names(self):
        self.assertNotIn("metrics", self.read_log())
        self.restart_server("--metrics", "127.0.0.1:0")
        self.run_cli("import", "unnamed", self.write_text("w.txt", "a\nb\n"), "--metric", "edit")
        self.run_cli("search", "unnamed", "a")
        self.run_cli_error("describe", "missing")
        address = re.search(r"metrics on (\S+)", self.read_log())[1]
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://{address}/metrics") as reply:
            text = reply.read().decode()
        values = dict(line.split() for line in text.splitlines() if not line.startswith("#"))
        expected = {
            'nearwell_calls_total{code="OK",method="Search"}': "1",
            'nearwell_call_seconds_count{method="Search"}': "1",
            "nearwell_queries_total": "1",
            "nearwell_items": "2",
            "nearwell_unindexed_items": "0",
            "nearwell_writable": "1",
        }

        self.assertEqual({name: values[name] for name in expected}, expected)
        self.assertIn('nearwell_calls_total{code="NOT_FOUND",method="GetCollection"}', values)
        self.assertGreater(int(values["nearwell_pages_total"]), 0)
        self.assertGreater(int(values["nearwell_cache_bytes"]), 0)
        self.assertNotIn("unnamed", text)

    def test_restores_backup_and_rejects_invalid_files(self):
        words = self.write_text("w.txt", "one\ntwo\n")
        self.run_cli("import", "w", words, "--metric", "edit")
        self.assertEqual(self.run_cli("backup", "w", "b"), "Saved 2 items to b.\n")
        backup_bytes = (self.directory / "b").read_bytes()
        self.assertIn("--replace", self.run_cli_error("backup", "w", words))
        self.assertIn("no collection", self.run_cli_error("backup", "missing", "b", "--replace"))
        self.assertEqual([file.read_bytes() for file in self.directory.glob("b*")], [backup_bytes])

        (self.directory / "cut").write_bytes(backup_bytes[:-1])
        self.assertIn("truncated", self.run_cli_error("restore", "copy", "cut"))
        self.assertIn("not a Nearwell backup", self.run_cli_error("restore", "copy", words))
        self.assertIn("is valid", self.run_cli("restore", "copy", "b", "--check"))
        self.run_cli("restore", "copy", "b")
        self.restart_server()
        self.assertEqual(self.run_cli_jsonl("export", "copy"), self.run_cli_jsonl("export", "w"))

    def test_recovers_from_writes_that_the_kernel_refuses(self):
        self.run_cli("import", "w", self.write_text("w.txt", "one\ntwo\n"), "--metric", "edit")
        limits = resource.prlimit(self.server.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(self.server.pid, resource.RLIMIT_FSIZE, (0, limits[1]))
        self.assertIn("too large", self.run_cli_error("delete", "w", 0))
        self.assertIn("rejects writes", self.run_cli_error("health"))
        self.assertEqual(len(self.run_cli_jsonl("export", "w")), 2)
        resource.prlimit(self.server.pid, resource.RLIMIT_FSIZE, limits)
        self.wait_until_serving()
        self.assertIn("Deleted 1", self.run_cli("delete", "w", 0))

    def test_salvages_data_after_wal_loss(self):
        self.run_cli("import", "w", self.write_text("w.txt", "one\ntwo\n"), "--metric", "edit")
        self.run_cli("create", "later", "--metric", "l2")  # Two commits, only in the WAL.
        self.assertIn("in use", self.get_startup_error("--data", "data", "--salvage-to", "saved"))
        self.server.kill()
        self.server.wait()
        max((self.directory / "data" / "records").glob("*.log")).write_bytes(b"")
        self.assertIn("--salvage-to", self.get_startup_error("--data", "data"))
        command = [BIN / "nearwell-server", "--data", "data", "--salvage-to", "saved"]
        report = subprocess.check_output(command, cwd=self.directory, text=True)
        self.assertIn("w: saved 2 items\nThe write-ahead log lost 2 acknowledged", report)
        self.start_server("--data", "saved")
        self.assertEqual(len(self.run_cli_jsonl("export", "w")), 2)
