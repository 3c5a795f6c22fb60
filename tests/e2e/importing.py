"""The base class of the tests that check what `nearwell import` stores or refuses."""

from programs import ServerTest


class ImportTestCase(ServerTest):
    def write_file(self, name, content):
        (self.directory / name).write_bytes(
            content.encode() if isinstance(content, str) else content
        )
        return name

    def run_successfully(self, *arguments):
        """Returns the standard output and standard error of a command that must succeed."""
        process = self.spawn_cli(*arguments)
        output, errors = process.communicate()
        self.assertEqual(process.returncode, 0, errors)
        return output, errors

    def export_items(self, collection):
        return {item["id"]: item for item in self.run_cli_jsonl("export", collection)}

    def import_field(self, field, name, content, metric, *flags):
        """Imports a file into a temporary collection, and returns `field` of each item by id."""
        path = self.write_file(name, content)
        self.run_successfully("import", "temporary", path, "--metric", metric, *flags)
        items = self.export_items("temporary")
        self.run_cli("drop", "temporary")
        return {item_id: item.get(field) for item_id, item in items.items()}

    def assert_refused(self, pattern, name, content, metric, *flags):
        """Checks that the import fails with a matching message, and leaves no collection."""
        path = self.write_file(name, content)
        message = self.run_cli_error("import", "refused", path, "--metric", metric, *flags)
        self.assertRegex(message, pattern)
        self.assertNotIn("refused", [entry["collection"] for entry in self.run_cli_jsonl("list")])
