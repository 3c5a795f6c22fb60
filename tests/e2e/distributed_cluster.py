"""Runs a distributed Nearwell cluster as local processes: etcd, MinIO and any number of nodes.

with Cluster(node_count=3, flags=["--gc-seconds", 2]) as cluster:
    client = nearwell.Client(cluster.addresses)
    cluster.nodes[0].kill()
"""

import os
import re
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import unittest
import urllib.error
import urllib.request
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self, TypeVar

_ROOT = Path(__file__).parents[2]
_SERVER = Path(os.environ.get("NEARWELL_BIN", _ROOT / "build" / "bin"), "nearwell-server")
_BUCKET = "nearwell"

Result = TypeVar("Result")


def require_services() -> None:
    """Skips the test if etcd or MinIO is not on PATH, or fails if NEARWELL_REQUIRE_SERVICES=1."""
    if missing := [name for name in ("etcd", "minio") if not shutil.which(name)]:
        is_required = os.environ.get("NEARWELL_REQUIRE_SERVICES") == "1"
        error_type = RuntimeError if is_required else unittest.SkipTest
        raise error_type(f"not on PATH: {', '.join(missing)}; scripts/test installs them")


def wait_until(get_result: Callable[[], Result | None], what: str, timeout: float = 60) -> Result:
    """Polls `get_result`, and returns its first true result. `what` names it in a TimeoutError."""
    deadline = time.monotonic() + timeout
    while not (result := get_result()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"timed out after {timeout:g} seconds waiting for {what}")
        time.sleep(0.05)
    return result


def _find_free_address() -> str:
    """Returns an address below the ephemeral ports, which a connection cannot take in a restart."""
    while True:
        port = 10_000 + secrets.randbelow(20_000)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return f"127.0.0.1:{port}"


def _fetch_text(url: str) -> str:
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(url, timeout=10) as response:
        return str(response.read().decode())


class Process:
    """A restartable child process, whose working directory and log are in `directory`."""

    _process: subprocess.Popen[bytes]

    def __init__(self, directory: Path, command: Iterable[object], variables: Mapping[str, str]):
        directory.mkdir(parents=True, exist_ok=True)
        self.directory = directory
        self.command = list(map(str, command))
        self.variables = dict(variables)

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def is_running(self) -> bool:
        return hasattr(self, "_process") and self._process.poll() is None

    def spawn(self) -> None:
        """Starts the process without waiting for it to be ready, and truncates its log."""
        # The user's own settings must not direct the process at other services or data.
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not re.match(r"(AWS|ETCD|MINIO|NEARWELL)_|.*_proxy$", name, re.IGNORECASE)
        }
        with (self.directory / "log").open("w") as log:
            self._process = subprocess.Popen(
                self.command,
                cwd=self.directory,
                env=inherited | self.variables,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def wait_until_ready(self) -> None:
        def check_ready() -> bool:
            if not self.is_running:
                raise RuntimeError(f"{self.directory.name} exited:\n{self.read_log()}")
            return self._is_ready()

        wait_until(check_ready, f"{self.directory.name} to start")

    def start(self) -> None:
        self.spawn()
        self.wait_until_ready()

    def kill(self) -> None:
        """Sends SIGKILL if the process is running, and waits for it to exit."""
        if self.is_running:
            self._process.kill()
            self._process.wait()

    def terminate(self, timeout: float = 60) -> int:
        """Sends SIGTERM, and returns the exit status."""
        self._process.terminate()
        return self._process.wait(timeout)

    def freeze(self) -> None:
        self._process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.pid, os.WSTOPPED)

    def resume(self) -> None:
        self._process.send_signal(signal.SIGCONT)

    def read_log(self) -> str:
        return (self.directory / "log").read_text(errors="replace")

    def _is_ready(self) -> bool:
        raise NotImplementedError


class Service(Process):
    """A process that is ready once `health_url` answers with a success."""

    def __init__(
        self,
        directory: Path,
        command: Iterable[object],
        variables: Mapping[str, str],
        health_url: str,
    ) -> None:
        super().__init__(directory, command, variables)
        self._health_url = health_url

    def _is_ready(self) -> bool:
        try:
            _fetch_text(self._health_url)
        except urllib.error.HTTPError as error:
            error.close()
            return False
        except OSError:
            return False
        return True


class Server(Process):
    """A nearwell-server, which is distributed only if `flags` say so.

    It keeps its address across restarts.
    """

    def __init__(
        self,
        directory: Path,
        flags: Iterable[object] = (),
        variables: Mapping[str, str] | None = None,
    ) -> None:
        defaults = {"NEARWELL_MEMORY": "256MiB", "NEARWELL_METRICS": "127.0.0.1:0"}
        super().__init__(directory, [_SERVER, "--data", "data", *flags], defaults)
        self.address = _find_free_address()
        self.variables.update(variables or {}, NEARWELL_LISTEN=self.address)

    def wipe(self) -> None:
        """Kills the server, and deletes its data directory."""
        self.kill()
        shutil.rmtree(self.directory / "data")

    def read_metric(self, name: str) -> float:
        """Returns the sum of the Prometheus series `name` over its labels. It must exist."""
        address = re.findall(r"metrics on (\S+)", self.read_log())[0]
        text = _fetch_text(f"http://{address}/metrics")
        if not (values := re.findall(rf"^{name}(?:{{.*}})? (\S+)$", text, re.MULTILINE)):
            raise LookupError(f"{self.address} has no metric {name}")
        return sum(map(float, values))

    def _is_ready(self) -> bool:
        return "listening on" in self.read_log()


class Cluster:
    """A context manager that starts the processes, and on exit kills them and deletes their files.

    Args:
        node_count: The number of nodes to start. `add_node` starts more.
        flags: Further flags for every node.
        variables: Further environment variables for every node.
        parent_directory: Where the temporary directory is created.

    Attributes:
        s3_endpoint: The URL that new nodes get, which may be changed to that of a proxy.
    """

    def __init__(
        self,
        node_count: int = 3,
        flags: Iterable[object] = (),
        variables: Mapping[str, str] | None = None,
        parent_directory: Path | None = None,
    ) -> None:
        self.nodes: list[Server] = []
        self._initial_node_count = node_count
        self._flags = list(flags)
        self._variables = {
            "AWS_ACCESS_KEY_ID": secrets.token_hex(8),
            "AWS_SECRET_ACCESS_KEY": secrets.token_hex(16),
            "AWS_REGION": "us-east-1",
            **(variables or {}),
        }
        self._parent_directory = parent_directory

    def __enter__(self) -> Self:
        require_services()
        with ExitStack() as stack:
            temporary_directory = tempfile.TemporaryDirectory(dir=self._parent_directory)
            self.directory = Path(stack.enter_context(temporary_directory))
            self._create_services()
            stack.callback(self._kill_processes)
            start_all([self.etcd, self.minio])
            start_all([self._create_node() for _ in range(self._initial_node_count)])
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *exception_info: object) -> None:
        self._cleanup.close()

    @property
    def addresses(self) -> list[str]:
        """The addresses of all nodes, including those that have stopped."""
        return [node.address for node in self.nodes]

    @property
    def pids(self) -> list[int]:
        """The process ids of the running nodes."""
        return [node.pid for node in self.nodes if node.is_running]

    def add_node(self, *flags: object) -> Server:
        """Starts a node with an empty disk, and returns it once it has joined."""
        node = self._create_node(*flags)
        node.start()
        return node

    def measure_bucket_bytes(self) -> int:
        """Returns the size of MinIO's files for the bucket."""
        size = 0
        for directory, _, names in os.walk(self._bucket_directory):
            for name in names:
                with suppress(FileNotFoundError):  # Garbage collection runs concurrently.
                    size += Path(directory, name).stat().st_size
        return size

    def _create_services(self) -> None:
        self.etcd_address, peer_address, s3_address = (_find_free_address() for _ in range(3))
        client_url, peer_url = f"http://{self.etcd_address}", f"http://{peer_address}"
        self.etcd = Service(
            self.directory / "etcd",
            ["etcd", "--data-dir", "data", "--initial-cluster", f"default={peer_url}"]
            + ["--listen-client-urls", client_url, "--advertise-client-urls", client_url]
            + ["--listen-peer-urls", peer_url, "--initial-advertise-peer-urls", peer_url],
            {},
            f"{client_url}/health",
        )
        self.s3_endpoint = f"http://{s3_address}"
        self.minio = Service(
            self.directory / "minio",
            ["minio", "server", "data", "--address", s3_address, "--certs-dir", "certs"],
            {
                "MINIO_ROOT_USER": self._variables["AWS_ACCESS_KEY_ID"],
                "MINIO_ROOT_PASSWORD": self._variables["AWS_SECRET_ACCESS_KEY"],
                "MINIO_BROWSER": "off",
                "MINIO_UPDATE": "off",
            },
            f"{self.s3_endpoint}/minio/health/cluster",
        )
        # MinIO serves each directory that it finds at start as a bucket.
        self._bucket_directory = self.minio.directory / "data" / _BUCKET
        self._bucket_directory.mkdir(parents=True)

    def _create_node(self, *flags: object) -> Server:
        node = Server(
            self.directory / f"node{len(self.nodes)}",
            ["--etcd", self.etcd_address, "--object-store", f"s3://{_BUCKET}/cluster"]
            + ["--s3-endpoint", self.s3_endpoint, *self._flags, *flags],
            self._variables,
        )
        self.nodes.append(node)
        return node

    def _kill_processes(self) -> None:
        for process in *self.nodes, self.minio, self.etcd:
            process.kill()


def start_all(processes: Sequence[Process]) -> None:
    """Starts `processes` concurrently, and returns once all are ready."""
    for process in processes:
        process.spawn()
    for process in processes:
        process.wait_until_ready()
