"""Runs the guides and the C++ example against the output of `cmake --install`."""

import unittest

from guide_runner import GuideTest, read_code_blocks
from programs import BIN, SANITIZED


class GuidesTest(GuideTest):
    def setUp(self):
        super().setUp()
        self.prefix = self.directory / "installed"
        self.environment = self.create_environment(self.prefix / "bin")
        self.run_program("cmake", "--install", BIN.parent, "--prefix", self.prefix)

    def test_screening(self):
        self.run_guide("docs/guides/screening.md")

    def test_duplicates(self):
        self.run_guide("docs/guides/duplicates.md")

    def test_embeddings(self):
        self.run_guide("docs/guides/embeddings.md")

    def test_hybrid(self):
        self.run_guide("docs/guides/hybrid.md")

    def test_tenants(self):
        self.run_guide("docs/guides/tenants.md")

    @unittest.skipIf(SANITIZED, "the installed library would need the sanitizer's runtime")
    def test_cpp_example_builds_with_find_package(self):
        code = dict(read_code_blocks("docs/install.md"))
        self.write_text("CMakeLists.txt", code["cmake"])
        self.write_text("main.cc", code["cpp"])
        rpath_flag = f"-DCMAKE_BUILD_RPATH={self.prefix}/lib/nearwell"
        self.run_program(
            "cmake", "-B", "app", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={self.prefix}", rpath_flag
        )
        self.run_program("cmake", "--build", "app")
        self.run_cli(
            "import", "words", self.write_text("w.txt", "receive\nzebra\n"), "--metric", "edit"
        )
        self.assertEqual(self.run_program("app/nearest", self.address), "receive 2\n")
