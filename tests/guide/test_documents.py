"""Runs docs/guides/documents.md, which downloads its embedding model, outside the checkout."""

import re
from pathlib import Path

import nearwell
from guide_runner import GuideTest, read_code_blocks


class DocumentsGuideTest(GuideTest):
    def test_documents(self):
        self.restart_server("--http", "127.0.0.1:0")
        http_address = re.search(r"http on (\S+:\d+)", self.read_log())[1]
        self.environment = self.create_environment() | {
            # The guide runs in a temporary directory, where a relative path would not find it.
            "PYTHONPATH": str(Path(nearwell.__file__).resolve().parents[1]),
            "HF_HUB_DISABLE_PROGRESS_BARS": "1",
        }
        self.run_code_blocks(
            [
                (language, code.replace("127.0.0.1:7480", http_address))
                for language, code in read_code_blocks("docs/guides/documents.md")
                if not code.startswith("pip install ")
            ]
        )
