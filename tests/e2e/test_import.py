import gzip
import io
import os
import pty
import random
import re
import signal
import time
from subprocess import PIPE

import numpy as np
from programs import ServerTest


class ImportTest(ServerTest):
    def run_with_input(self, *arguments, input_bytes=None):
        process = self.spawn_cli(*arguments, stdin=PIPE)
        process.stdin.buffer.write(input_bytes or b"")
        return (*process.communicate(), process.returncode)

    def export_objects(self, name):
        return {
            item["id"]: item.get("text", item["vector"])
            for item in self.run_cli_jsonl("export", name)
        }

    def run_on_terminal(self, *arguments, keystrokes=b""):
        controller, terminal = pty.openpty()
        with self.spawn_cli(*arguments, stdin=terminal, stdout=terminal, stderr=terminal):
            os.close(terminal)
            os.write(controller, keystrokes)
            output = b""
            try:
                while chunk := os.read(controller, 4096):
                    output += chunk
            except OSError:  # Linux reports EIO once the terminal is closed.
                os.close(controller)
        return output.decode()

    def test_every_format_plain_gzipped_and_piped(self):
        matrix = np.array([[1.5, -2], [3, 4], [0.25, 6]], np.float32)
        files = {
            "a.csv": b"1.5,-2\n3,4\n0.25,6\n",
            "a.json": b"[[1.5,-2],[3,4],[0.25,6]]",
            "a.jsonl": b"[1.5,-2]\n[3,4]\n[0.25,6]\n",
            "a.fvecs": b"".join(b"\2\0\0\0" + row.tobytes() for row in matrix),
        }
        for name, array in ("c.npy", matrix), ("f.npy", np.asfortranarray(matrix, np.float16)):
            np.save(saved := io.BytesIO(), array)
            files[name] = saved.getvalue()
        for name, content in files.items():
            (self.directory / name).write_bytes(content)
            (self.directory / f"{name}.gz").write_bytes(gzip.compress(content))
            piped = ("-", "--input-format", "fvecs") if name == "a.fvecs" else ("-",)
            for source, input_bytes in (
                ((name,), None),
                ((f"{name}.gz",), None),
                (piped, content),
                (piped, gzip.compress(content)),
            ):
                with self.subTest(name=name, source=source):
                    self.run_with_input(
                        "import", "p", *source, "--metric", "l2", input_bytes=input_bytes
                    )
                    self.assertEqual(list(self.export_objects("p").values()), matrix.tolist())
                    self.run_cli("drop", "p")

    def test_truncated_gzip_is_fatal_despite_skip_bad_rows(self):
        words = "".join(f"{i}\n" for i in range(100_000)).encode()
        (self.directory / "w.txt.gz").write_bytes(gzip.compress(words)[:-9])
        self.assertIn(
            "gzip data is truncated",
            self.run_cli_error("import", "w", "w.txt.gz", "--metric", "edit", "--skip-bad-rows"),
        )

    def test_bad_rows_are_dropped_only_when_asked_and_are_then_listed(self):
        rng = random.Random(1)
        bad_row_templates = ["{},1,x", "{},nan,1", "{},0,0", "{},1", "r0,1,1"]
        bad_rows = {
            line: rng.choice(bad_row_templates) for line in rng.sample(range(30, 40_000), 300)
        }
        lines = [bad_rows.get(line, "{},1,2").format(f"r{line - 2}") for line in range(2, 40_000)]
        command = ("import", "p", self.write_text("p.csv", "\n".join(["id,x,y", *lines])))
        self.assertIn("Nothing was stored", self.run_cli_error(*command, "--metric", "cosine"))
        output, errors, exit_code = self.run_with_input(
            *command, "--metric", "cosine", "--skip-bad-rows"
        )
        self.assertEqual(exit_code, 0, errors)
        self.assertIn("(300 bad rows skipped)", output)
        skipped_lines = re.findall(r"skipped p.csv, line (\d+)", errors)
        self.assertEqual(sorted(map(int, skipped_lines)), sorted(bad_rows))
        expected = {f"r{line - 2}": [1, 2] for line in range(2, 40_000) if line not in bad_rows}
        self.assertEqual(self.export_objects("p"), expected)

    def test_failed_import_reports_stored_rows_and_rerun_completes(self):
        lines = [f"w{i}" for i in range(80_000)]
        self.write_text("w.txt", "\n".join([*lines[:70_000], "x" * 70_000, *lines[70_001:]]))
        message = self.run_cli_error("import", "w", "w.txt", "--metric", "edit")
        self.assertIn("w.txt, line 70001", message)
        count, last = re.search(r"(\d+) items, up to w.txt, line (\d+)", message).groups()
        self.assertEqual(
            (count, list(self.export_objects("w").values())), (last, lines[: int(count)])
        )
        self.run_cli("import", "w", self.write_text("w.txt", "\n".join(lines)), "--metric", "edit")
        self.assertEqual(list(self.export_objects("w").values()), lines)

    def test_interrupted_import_reports_stored_count(self):
        process = self.spawn_cli("import", "w", "-", "--metric", "edit", stdin=PIPE)
        process.stdin.write("".join(f"w{i}\n" for i in range(150_000)))
        process.stdin.flush()
        while not self.run_cli_jsonl("list"):
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        count = re.search(r"interrupted.*: (\d+) items.*run again", process.communicate()[1])[1]
        self.assertEqual(self.run_cli_jsonl("list")[0]["items"], count)

    def test_a_repeated_id_is_reported(self):
        self.write_text("a.csv", "id,text\n007,a\n7,b\n")
        self.write_text("b.csv", "id,text\n8,c\n007,d\n")
        self.assertIn(
            'b.csv, line 3: the id "007" is a duplicate of the id at a.csv, line 2',
            self.run_cli_error("import", "w", "a.csv", "b.csv", "--metric", "edit"),
        )
        mixed = self.write_jsonl("m.jsonl", ["a", "b", {"id": 1, "text": "c"}])
        self.assertIn(
            "is a duplicate of the id", self.run_cli_error("import", "w", mixed, "--metric", "edit")
        )
        self.assertIn("There are no collections", self.run_cli_error("search", "w", "a"))

    def test_guessed_ids_cannot_overwrite_those_of_another_file(self):
        self.run_with_input(
            "import", "w", self.write_text("a.csv", ",text\n0,a\n"), "--metric", "edit"
        )
        self.assertIn(
            "--replace", self.run_cli_error("import", "w", self.write_text("b.csv", ",text\n0,b\n"))
        )

    def test_a_rerun_may_repeat_the_weights(self):
        command = ("import", "p", self.write_npy("p.npy", [[1, 2]]), "--metric", "mahalanobis")
        self.run_cli(*command, "--weights", "1,2")
        self.assertIn("1 unchanged", self.run_cli(*command, "--weights", "1,2"))
        self.assertIn("cannot be changed", self.run_cli_error(*command, "--weights", "1,3"))

    def test_csv_export_round_trips(self):
        rows = [{"id": " a,", "vector": [-1, 0.1], "tags": ["x"]}, {"id": "b", "vector": [2, 3]}]
        self.run_cli("import", "p", self.write_jsonl("p.jsonl", rows), "--metric", "l2")
        table = self.write_text("p.csv", self.run_cli("export", "p", "--format", "csv"))
        self.run_cli("import", "q", table, "--metric", "l2")
        self.assertEqual(self.run_cli_jsonl("export", "q"), self.run_cli_jsonl("export", "p"))

    def test_terminal_output_has_progress_prompt_and_escaped_controls(self):
        words = self.write_jsonl("w.jsonl", [f"\x1b]0;\u009b\u202e{i}" for i in range(600)])
        self.assertIn("Importing", self.run_on_terminal("import", "w", words, "--metric", "edit"))
        for output_format in ("table", "csv", "jsonl"):
            output = self.run_on_terminal("get", "w", 1, "--format", output_format)
            self.assertIn(r"\u001b]0;\u009b\u202e1", output)
        self.assertIn("nothing was dropped", self.run_on_terminal("drop", "w", keystrokes=b"\n"))
        self.assertIn("The collections are: w", self.run_cli_error("describe", "x"))
        self.assertIn("Dropped w", self.run_on_terminal("drop", "w", keystrokes=b"y\n"))

    def test_closed_stdout_prints_no_error(self):
        words = self.write_text("w.txt", "".join(f"w{i}\n" for i in range(20_000)))
        self.run_cli("import", "w", words, "--metric", "edit")
        with self.spawn_cli("export", "w", restore_signals=False) as process:
            process.stdout.close()
            self.assertEqual(process.stderr.read(), "")
