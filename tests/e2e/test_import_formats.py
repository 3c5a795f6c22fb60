"""Compressed files, binary formats, fingerprints, encodings and directories."""

import gzip
import io
import struct
import zipfile
import zlib

import numpy as np
from importing import ImportTestCase


def compress_bgzf_block(data):
    compressor = zlib.compressobj(wbits=-15)
    deflated = compressor.compress(data) + compressor.flush()
    header = b"\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0" + struct.pack("<H", len(deflated) + 25)
    return header + deflated + struct.pack("<II", zlib.crc32(data), len(data))


def save_to_bytes(save, *arrays, **named_arrays):
    save(file := io.BytesIO(), *arrays, **named_arrays)
    return file.getvalue()


class JsonNumbersTest(ImportTestCase):
    def test_numbers_with_many_digits_keep_their_values(self):
        row = '{"id":"a","vector":[0.50000000000000000000],"p":0.98765432109876543219}\n'
        for field, expected in ("vector", [0.5]), ("attributes", {"p": 0.9876543210987654}):
            self.assertEqual(self.import_field(field, "a.jsonl", row, "l2"), {"a": expected})


class GzipTest(ImportTestCase):
    def test_every_member_is_read(self):
        for content in (
            gzip.compress(b"a\n") + gzip.compress(b"") + gzip.compress(b"b\n"),
            b"".join(map(compress_bgzf_block, [b"a\n", b"", b"b\n", b""])),
        ):
            self.assertEqual(
                self.import_field("text", "a.txt.gz", content, "edit"), {"0": "a", "1": "b"}
            )

    def test_unread_bytes_and_missing_blocks_are_errors(self):
        member = gzip.compress(b"a\n")
        for content, pattern in (
            (member + b"\0" + member[1:] + member, "corrupt"),
            (member + b"plain\nrows\n", "corrupt"),
            (member + member[:1], "truncated"),
            (compress_bgzf_block(b"a\n"), "truncated"),
        ):
            with self.subTest(content=content):
                self.assert_refused(pattern, "a.txt.gz", content, "edit", "--skip-bad-rows")


class BinaryFormatTest(ImportTestCase):
    def test_npz_with_one_array_or_a_selected_one(self):
        matrix = np.array([[1, 2], [3, 4.5]])
        expected = {"0": [1, 2], "1": [3, 4.5]}
        for content in (
            save_to_bytes(np.savez, matrix),
            save_to_bytes(np.savez_compressed, np.asfortranarray(matrix)),
            gzip.compress(save_to_bytes(np.savez, matrix)),
        ):
            self.assertEqual(self.import_field("vector", "a.npz", content, "l2"), expected)
        content = save_to_bytes(np.savez, labels=[7, 8], points=matrix)
        self.assert_refused('"labels", "points".*--column', "a.npz", content, "l2")
        self.assertEqual(
            self.import_field("vector", "a.npz", content, "l2", "--column", "points"), expected
        )

    def test_another_zip_archive_is_named(self):
        with zipfile.ZipFile(workbook := io.BytesIO(), "w") as archive:
            archive.writestr("xl/workbook.xml", "")
        self.assert_refused("save the sheet as CSV", "a.xlsx", workbook.getvalue(), "l2")

    def test_a_corrupt_npz_is_refused(self):
        content = save_to_bytes(np.savez, np.array([[1, 2]], np.float32))
        changed = content.replace(struct.pack("<f", 2), struct.pack("<f", 3))
        for corrupt in changed, content[:-30]:
            self.assert_refused("truncated or corrupt", "a.npz", corrupt, "l2", "--skip-bad-rows")

    def test_boolean_npy_has_the_bit_order_of_the_python_client(self):
        bits = np.random.default_rng(1).random((3, 21)) < 0.5
        packed = np.packbits(bits, axis=1, bitorder="little")
        self.assertEqual(
            self.import_field("bits", "a.npy", save_to_bytes(np.save, bits), "jaccard"),
            {str(i): row.tobytes().hex() for i, row in enumerate(packed)},
        )
        self.assert_refused("astype", "a.npy", save_to_bytes(np.save, packed), "jaccard")

    def test_reads_bvecs_and_rejects_truncation(self):
        content = b"\2\0\0\0\1\xff\2\0\0\0\3\4"
        self.assertEqual(
            self.import_field("vector", "a.bvecs", content, "l2"), {"0": [1, 255], "1": [3, 4]}
        )
        self.assert_refused("row 1: the file is truncated", "a.bvecs", content[:-1], "l2")


class FingerprintTest(ImportTestCase):
    def test_binary_literals_are_not_read_as_hex(self):
        self.assert_refused("--base", "a.csv", "id,simhash\nc,0b01010101\n", "hamming")

    def test_the_first_import_fixes_the_type_of_an_empty_collection(self):
        paths = {
            name: self.write_text(f"{name}.fps", f"#FPS1\n#type={name}/1\nff\t1\n") for name in "AB"
        }
        for name, path in paths.items():
            self.run_cli("create", name, "--metric", "jaccard")
            self.run_successfully("import", name, path)
        self.assertIn("#type", self.run_cli_error("import", "A", paths["B"]))
        self.assertIn("fps_type", self.run_cli_error("join", "A", "B", "-k", 1))

    def test_decimal_digits_need_a_base(self):
        for name, content in (
            ("a.csv", "id,simhash\nc,1000000000000009\n"),
            ("a.jsonl", '{"id":"c","simhash":"1000000000000009"}'),
            ("a.jsonl", '{"id":"c","bits":1000000000000009}'),
            ("a.txt", "1000000000000009\tc\n"),
        ):
            with self.subTest(content=content):
                self.assert_refused("--base", name, content, "hamming")
                for base, expected in (10, f"{1000000000000009:016x}"), (16, "1000000000000009"):
                    bits = self.import_field("bits", name, content, "hamming", "--base", base)
                    self.assertEqual(bits, {"c": expected})
        table = "id,bits\na,1000000001\n"
        self.assert_refused("--base 2", "a.csv", table, "jaccard")
        self.assertEqual(
            self.import_field("bits", "a.csv", table, "jaccard", "--base", 2), {"a": "0102"}
        )
        signed = self.import_field("bits", "a.csv", "id,bits\na,-2\n", "hamming", "--base", 10)
        self.assertEqual(signed, {"a": "fffffffffffffffe"})

    def test_fps_and_exports_are_hex_without_the_flag(self):
        self.run_cli(
            "import", "f", self.write_text("f.fps", "#FPS1\n0110\ta\n"), "--metric", "hamming"
        )
        for extension in "csv", "jsonl":
            exported = self.run_cli("export", "f", "--format", extension)
            self.assertEqual(
                self.import_field("bits", f"a.{extension}", exported, "hamming"), {"a": "0110"}
            )
        [answer] = self.run_cli_jsonl("search", "f", "1000000000001000", "--base", 2)
        self.assertEqual(answer["hits"][0]["distance"], 0)

    def test_hex_that_lost_a_leading_zero_is_a_bad_row(self):
        self.assert_refused(
            "line 3.*3 digits; expected 4", "a.csv", "id,bits\na,ff01\nb,f01\nc,ab00\n", "hamming"
        )

    def test_an_fps_file_must_match_its_header_and_be_complete(self):
        self.assert_refused("expected 6", "a.fps", "#FPS1\n#num_bits=24\nff03\ta\n", "jaccard")
        for last_line in "ff0", "ff03", "ff03\tmol":
            content = f"#FPS1\nff03\tmol1\n{last_line}"
            self.assert_refused("truncated", "a.fps", content, "jaccard", "--skip-bad-rows")

    def test_later_fps_files_and_queries_must_have_the_type_of_the_collection(self):
        first = "#FPS1\n#num_bits=16\n#type=Morgan radius=2\nff03\ta\n"
        self.run_cli("import", "f", self.write_text("a.fps", first), "--metric", "jaccard")
        for key, other in (
            ("num_bits", first.replace("16", "14")),
            ("type", first.replace("=2", "=3")),
        ):
            path = self.write_text("b.fps", other)
            self.assertIn(f"#{key} is", self.run_cli_error("import", "f", path))
            self.assertIn(f"#{key} is", self.run_cli_error("search", "f", "--queries", path))
        self.run_cli("import", "f", self.write_text("c.fps", first.replace("\ta", "\tc")))
        self.assertEqual(list(self.export_items("f")), ["a", "c"])

    def test_the_fps_files_of_one_import_must_have_one_type(self):
        first = "#FPS1\n#num_bits=16\n#type=Morgan radius=2\nff03\ta\n"
        for key, second in (
            ("num_bits", first.replace("16", "14")),
            ("type", first.replace("=2", "=3")),
        ):
            with self.subTest(key=key):
                second_rows = second.replace("\ta", "\tb")
                paths = self.write_text("a.fps", first), self.write_text("b.fps", second_rows)
                self.assertIn(
                    f"#{key} is", self.run_cli_error("import", "f", *paths, "--metric", "jaccard")
                )
                joined = first + "".join(f"ff03\t{i}\n" for i in range(300)) + second_rows
                self.assert_refused(f"#{key} is", "c.fps", joined, "jaccard", "--skip-bad-rows")


class EncodingTest(ImportTestCase):
    def test_a_byte_order_mark_gives_the_encoding(self):
        for encoding in "utf-16-le", "utf-16-be", "utf-32-le", "utf-8":
            content = "\ufeffid\ttext\r\na\tñ€🎉\r\n".encode(encoding)
            for flags in (), ("--encoding", "windows-1252"):
                with self.subTest(encoding=encoding, flags=flags):
                    self.assertEqual(
                        self.import_field("text", "a.txt", content, "edit", *flags), {"a": "ñ€🎉"}
                    )


class DirectoryTest(ImportTestCase):
    def test_links_that_leave_the_directory_are_skipped_and_listed(self):
        for directory in "docs", "docs-private":
            (self.directory / directory).mkdir()
        for path in "docs/a", "docs/.env", "docs-private/key":
            self.write_text(path, f"text of {path}")
        skipped = {
            "absolute": self.directory / "docs-private/key",
            "relative": "../docs-private/key",
            "directory": "../docs-private",
            "indirect": "directory/key",
            "hidden": ".env",
            "dangling": "missing",
            "loop": "loop",
        }
        for name, target in (skipped | {"inside": "a"}).items():
            (self.directory / "docs" / name).symlink_to(target)
        (self.directory / "alias").symlink_to("docs")
        errors = self.run_successfully("import", "d", "alias", "--metric", "tfidf")[1]
        self.assertEqual(list(self.export_items("d")), ["a", "inside"])
        for name in skipped:
            self.assertIn(f'skipped "{name}"', errors)
