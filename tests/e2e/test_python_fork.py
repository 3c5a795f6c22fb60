"""Tests that a forked worker either works or raises an error that names `spawn`."""

import signal
import textwrap

from python_client import ClientTest

# run_workers() forks two workers, which print their results or errors.
# A worker that hangs is killed by SIGALRM.
PRELUDE = """
import os, signal, sys, threading, time
import nearwell

def run_workers(task):
    pids = []
    for _ in range(2):
        if (pid := os.fork()) == 0:
            signal.alarm(20)
            try:
                result = task()
            except nearwell.Error as error:
                result = "spawn" if '"spawn"' in str(error) else repr(error)
            os.write(1, f"{result}\\n".encode())
            sys.exit()
        pids.append(pid)
    for pid in pids:
        if status := os.waitpid(pid, 0)[1]:
            sys.exit(f"the worker ended with wait status {status}")

def search_words(words):
    return {words.search("a", k=1).ids[0] for _ in range(50)} | set(words.get("a").ids)

def search_with_new_client():
    with nearwell.Client() as client:
        return search_words(client.collection("words"))
"""


class ForkTest(ClientTest):
    def setUp(self):
        super().setUp()
        self.connect().create("words", "edit").upsert(["a", "b"], ["a", "b"])

    def run_scenario(self, source):
        return self.run_program(PRELUDE + textwrap.dedent(source)).splitlines()

    def test_new_client_works_while_parent_is_idle(self):
        output = self.run_scenario("""
            words = nearwell.Client().collection("words")
            run_workers(search_with_new_client)
            print(search_words(words))
        """)
        self.assertEqual(output, ["{'a'}"] * 3)

    def test_inherited_client_works_and_close_does_not_affect_parent(self):
        output = self.run_scenario("""
            client = nearwell.Client()
            run_workers(lambda: search_words(client.collection("words")))
            words = client.collection("words")
            run_workers(lambda: search_words(words))
            run_workers(client.close)
            print(search_words(words))
        """)
        self.assertEqual(output, ["{'a'}"] * 4 + ["None"] * 2 + ["{'a'}"])

    def test_fork_immediately_after_call_does_not_deadlock_parent(self):
        output = self.run_scenario("""
            for _ in range(30):
                words = nearwell.Client().collection("words")
                if os.fork() == 0:
                    os._exit(0)
            print(search_words(words))
        """)
        self.assertEqual(output, ["{'a'}"])

    def test_fork_during_export_leaves_both_processes_usable(self):
        # This is more than flow control lets the server send ahead, so the export stays open.
        self.connect().create("large", "edit").upsert(["x" * 5000] * 5000)
        output = self.run_scenario("""
            large = nearwell.Client().collection("large")
            batches = large.export_batches()
            item_count = len(next(batches))
            run_workers(search_with_new_client)
            run_workers(lambda: large.describe().items)
            run_workers(lambda: item_count + sum(map(len, batches)))
            item_count += sum(map(len, batches))
            run_workers(search_with_new_client)
            print(item_count)
        """)
        self.assertEqual(output, ["{'a'}"] * 2 + ["5000"] * 4 + ["{'a'}"] * 2 + ["5000"])

    def test_fork_during_call_on_another_thread_raises_in_child(self):
        self.addCleanup(self.server.send_signal, signal.SIGCONT)
        output = self.run_scenario(f"""
            words = nearwell.Client().collection("words")
            os.kill({self.server.pid}, signal.SIGSTOP)
            thread = threading.Thread(target=lambda: print(search_words(words)))
            thread.start()
            time.sleep(0.5)
            run_workers(search_with_new_client)
            os.kill({self.server.pid}, signal.SIGCONT)
            thread.join()
        """)
        self.assertEqual(output, ["spawn"] * 2 + ["{'a'}"])

    def test_first_call_in_child_raises_if_it_does_not_end(self):
        # To the child, a frozen server looks like a gRPC runtime that the fork has deadlocked.
        self.freeze_server()
        self.assertEqual(self.run_scenario("run_workers(search_with_new_client)"), ["spawn"] * 2)
