"""The base class of tests that run the server and CLI binaries."""

import array
import json
import os
import re
import subprocess
import tempfile
import time
import unittest
from pathlib import Path
from subprocess import DEVNULL, PIPE

ROOT = Path(__file__).parents[2]
BIN = Path(os.environ.get("NEARWELL_BIN", ROOT / "build" / "bin"))


# Sanitizers multiply memory usage, so tests skip their memory limits.
SANITIZED = "NEARWELL_SANITIZED" in os.environ


class ServerTest(unittest.TestCase):
    """Starts a server in a new temporary directory for each test."""

    memory = "256MiB"

    def setUp(self):
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.variables = {}  # Extra environment variables for the CLI.
        self.launcher = []  # A command that runs the server, such as prlimit.
        self.start_server()

    def start_server(self, *flags, listen="127.0.0.1:0", **variables):
        arguments = ("--data", "data", "--listen", listen, "--memory", self.memory, *flags)
        with (self.directory / "log").open("w") as log:
            self.server = self.enterContext(
                subprocess.Popen(
                    [*self.launcher, BIN / "nearwell-server", *map(str, arguments)],
                    cwd=self.directory,
                    env=os.environ | variables,
                    stderr=log,
                )
            )
        self.addCleanup(self.stop_server, self.server)
        while not (match := re.search(r"listening on (\S+) ", self.read_log())):
            self.assertIsNone(self.server.poll(), self.read_log())
            time.sleep(0.01)
        self.address = match[1]

    def stop_server(self, server):
        """Terminates `server` if the test has not, and asserts that it exits with status 0."""
        if server.returncode is None:
            server.terminate()
            self.assertEqual(server.wait(), 0, self.read_log())

    def restart_server(self, *flags, **variables):
        self.server.kill()
        self.server.wait()
        self.start_server(*flags, **variables)

    def wait_until_serving(self):
        deadline = time.monotonic() + 60
        while True:
            with self.spawn_cli("health") as health_check:
                if health_check.wait() == 0:
                    return
            self.assertIsNone(self.server.poll())
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.05)

    def create_certificate(self, name, issuer=None):
        command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "group:P-256", "-noenc"]
        command += ["-subj", f"/CN={name}", "-out", f"{name}.pem", "-keyout", f"{name}.key"]
        if issuer:
            command += ["-CA", f"{issuer}.pem", "-CAkey", f"{issuer}.key"]
            command += ["-addext", "subjectAltName=IP:127.0.0.1"]

        command += ["-addext", "keyUsage=keyCertSign,digitalSignature"]
        subprocess.run(command, cwd=self.directory, check=True, capture_output=True)

    def read_log(self):
        return (self.directory / "log").read_text()

    def get_peak_rss_mib(self):
        status = Path(f"/proc/{self.server.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) / 1024

    def spawn_cli(self, *arguments, **streams):
        return subprocess.Popen(
            [BIN / "nearwell", *map(str, arguments)],
            env={**os.environ, "NEARWELL_SERVER": self.address, **self.variables},
            cwd=self.directory,
            text=True,
            **{"stdin": DEVNULL, "stdout": PIPE, "stderr": PIPE} | streams,
        )

    def run_cli(self, *arguments):
        """Runs the CLI and returns stdout. Asserts exit status 0 and an empty stderr."""
        process = self.spawn_cli(*arguments)
        output, errors = process.communicate()
        self.assertEqual((process.returncode, errors), (0, ""))
        return output

    def run_cli_error(self, *arguments):
        """Runs the CLI and returns stderr. Asserts a positive exit status."""
        process = self.spawn_cli(*arguments)
        errors = process.communicate()[1]
        self.assertGreater(process.returncode, 0)
        return errors

    def run_cli_jsonl(self, *arguments):
        return [
            json.loads(line) for line in self.run_cli(*arguments, "--format", "jsonl").splitlines()
        ]

    def write_text(self, name, text):
        (self.directory / name).write_text(text, encoding="utf-8")
        return name

    def write_jsonl(self, name, rows):
        return self.write_text(name, "".join(json.dumps(row) + "\n" for row in rows))

    def write_npy(self, name, rows):
        shape = (len(rows), len(rows[0]))
        header = f"{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}, }}\n"
        values = array.array("f", (value for row in rows for value in row))
        preamble = b"\x93NUMPY\x01\x00" + len(header).to_bytes(2, "little")
        (self.directory / name).write_bytes(preamble + header.encode() + values.tobytes())
        return name
