"""The base class of the Python client's tests."""

import os
import signal
import subprocess
import sys
import textwrap

import nearwell
from programs import ServerTest


class ClientTest(ServerTest):
    def connect(self, **settings):
        """Returns a client of the test's server, which is closed when the test ends."""
        return self.enterContext(nearwell.Client(self.address, **settings))

    def freeze_server(self):
        """Stops the server's process until the test ends."""
        self.server.send_signal(signal.SIGSTOP)
        self.addCleanup(self.server.send_signal, signal.SIGCONT)
        os.waitid(os.P_PID, self.server.pid, os.WSTOPPED)

    def run_program(self, source, **variables):
        """Runs `source` in a new interpreter, with NEARWELL_SERVER set, and returns its output."""
        result = subprocess.run(
            [sys.executable, "-B", "-c", textwrap.dedent(source)],
            env=os.environ | {"NEARWELL_SERVER": self.address} | variables,
            capture_output=True,
            text=True,
            timeout=60,
            check=False,
        )
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout
