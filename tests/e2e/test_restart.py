import random
import re
import subprocess
import threading
import time

from programs import BIN, ServerTest


class RestartTest(ServerTest):
    memory = "32MiB"  # Small enough that segments are sealed and merged during an import.

    def test_sigterm_stops_cleanly(self):
        self.run_cli("import", "p", self.write_npy("p.npy", [[1, 2]]), "--metric", "l2")
        self.server.terminate()
        self.assertEqual(self.server.wait(timeout=20), 0)
        self.start_server()
        self.assertEqual(self.run_cli_jsonl("export", "p"), [{"id": "0", "vector": [1, 2]}])

    def test_a_second_server_cannot_share_the_directory(self):
        command = [
            BIN / "nearwell-server",
            "--data",
            self.directory / "data",
            "--listen",
            "127.0.0.1:0",
        ]
        second = subprocess.run(command, capture_output=True, text=True, timeout=20, check=False)
        self.assertEqual(second.returncode, 1)
        self.assertIn("in use by another server", second.stderr)

    def test_acknowledged_writes_survive_sigkill(self):
        rng = random.Random(1)
        rows = [[rng.randrange(50) for _ in range(48)] for _ in range(100_000)]
        bulk = self.write_npy("bulk.npy", rows)
        self.run_cli("create", "p", "--metric", "l2")
        acknowledged = set()
        max_stored_count = 0

        def delete_items(first_index):
            """Deletes items one per call, concurrently with the import's builds and merges."""
            for index in range(first_index, first_index + 1000):
                process = self.spawn_cli("delete", "p", f"deleted{index}")
                process.communicate()
                if process.returncode != 0:
                    return
                acknowledged.add(f"deleted{index}")

        ids_to_delete = {f"deleted{i}" for i in range(6000)}
        self.run_cli(
            "import", "p", self.write_npy("deleted.npy", rows[:6000]), "--id-prefix", "deleted"
        )
        for iteration in range(6):
            with self.spawn_cli("import", "p", bulk, "--replace") as import_process:
                delete_thread = threading.Thread(target=delete_items, args=(1000 * iteration,))
                delete_thread.start()
                # Wait for a second batch, which implies that the first was acknowledged.
                while int(self.run_cli_jsonl("list")[0]["items"]) < 40_000:
                    time.sleep(0.01)
                time.sleep(rng.uniform(0.1, 1.0))
                self.server.kill()
                delete_thread.join()
                import_output = "".join(import_process.communicate())
            self.server.wait()
            self.start_server()

            [answer] = self.run_cli_jsonl(
                "search", "p", "--vector", ",".join("0" * 48), "--radius", 1e9
            )
            ids = {hit["id"] for hit in answer["hits"]}
            self.assertEqual(len(ids), len(answer["hits"]))
            self.assertFalse(ids & acknowledged)
            # Each kill may interrupt one delete that was durable but not yet acknowledged.
            self.assertLessEqual(len(ids_to_delete - acknowledged - ids), iteration + 1)
            if stored := re.search(r"(?:Imported|before the error:) (\d+)", import_output):
                max_stored_count = max(max_stored_count, int(stored[1]))
            self.assertTrue(ids.issuperset(map(str, range(max_stored_count))))
        self.assertTrue(acknowledged and max_stored_count)

        self.run_cli("import", "p", bulk)
        self.assertEqual(self.run_cli_jsonl("describe", "p")[0]["unindexed_items"], "0")
        self.assertEqual(self.run_cli_jsonl("get", "p", 99_999)[0]["vector"], rows[-1])
