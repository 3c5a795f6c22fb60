"""Starts the servers that the tests of the framework adapters share."""

import itertools
import os

import nearwell
import programs
import pytest

# The frameworks read these when they are imported.
os.environ |= {
    "HAYSTACK_TELEMETRY_ENABLED": "False",
    "LANGCHAIN_TRACING_V2": "false",
    "LANGSMITH_TRACING": "false",
}

COLLECTION_NAMES = (f"test-{number}" for number in itertools.count())


def pytest_configure(config):
    # LangChain's suite has coroutines without the asyncio mark.
    config.option.asyncio_mode = "auto"
    # Many filters name a missing key on purpose.
    config.addinivalue_line("filterwarnings", "ignore::nearwell.RequestWarning")


@pytest.fixture(scope="session")
def server():
    server = programs.ServerTest()
    server.setUp()
    yield server
    assert server.doCleanups()


@pytest.fixture(scope="session")
def secured_server():
    """A server with the tokens `write-secret` and `read-secret`."""
    server = programs.ServerTest()
    server.setUp()
    server.restart_server(NEARWELL_TOKEN="write-secret", NEARWELL_READ_TOKEN="read-secret")
    yield server
    assert server.doCleanups()


@pytest.fixture(scope="session")
def client(server):
    with nearwell.Client(server.address) as client:
        yield client


@pytest.fixture
def location(server):
    """The arguments that give an adapter a new collection."""
    return {"collection": next(COLLECTION_NAMES), "address": server.address}
