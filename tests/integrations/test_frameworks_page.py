"""Runs the examples of docs/frameworks.md."""

import pytest
from test_guides import read_code_blocks

BLOCKS = read_code_blocks("docs/frameworks.md")


@pytest.mark.parametrize(
    ("example", "output"),
    list(zip(BLOCKS[::2], BLOCKS[1::2], strict=True)),
    ids=["langchain", "llama_index", "haystack"],
)
def test_example_prints_documented_output(server, monkeypatch, capsys, example, output):
    assert (example[0], output[0]) == ("python", "text")
    monkeypatch.setenv("NEARWELL_SERVER", server.address)
    exec(example[1], {})
    assert capsys.readouterr().out == output[1]
