"""The base class of tests that run a guide's code blocks and check its printed outputs."""

import os
import re
import subprocess
import sys

from programs import BIN, ROOT, ServerTest


def read_code_blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```$", (ROOT / page).read_text(), re.M | re.S)


def build_pattern(expected_output):
    """Returns a regex for `expected_output`.

    Spacing and times may vary, and "..." is a wildcard.
    """
    words = re.escape(" ".join(expected_output.split()))
    return re.sub(r"\d+(\\\.\d+)?\\ (s|us)\b", r"[\\d.]+ \2", words).replace(r"\.\.\.", ".*")


class GuideTest(ServerTest):
    def create_environment(self, program_directory=BIN):
        """Returns the variables under which commands find the programs and the test's server."""
        return os.environ | {
            "NEARWELL_SERVER": self.address,
            "PATH": f"{program_directory}:{os.environ['PATH']}",
        }

    def run_program(self, *command):
        result = subprocess.run(
            command,
            cwd=self.directory,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        self.assertEqual(result.returncode, 0, result.stdout)
        return result.stdout

    def run_guide(self, page):
        self.run_code_blocks(read_code_blocks(page))

    def run_code_blocks(self, blocks):
        """Runs the Python blocks as one program, and then each shell block, in `self.environment`.

        A `text` block is the preceding block's expected output.
        """
        checked_count = 0
        program = "".join(f"print(chr(0))\n{code}" for kind, code in blocks if kind == "python")
        python_outputs = iter(self.run_program(sys.executable, "-c", program).split("\0")[1:])
        for language, code in blocks:
            if language == "sh":
                output = self.run_program("bash", "-euc", code)
            elif language == "python":
                output = next(python_outputs)
            elif language == "text":
                self.assertRegex(" ".join(output.split()), f"^{build_pattern(code)}$")
                checked_count += 1
        self.assertGreater(checked_count, 1)
