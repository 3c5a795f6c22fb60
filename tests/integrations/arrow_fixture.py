"""The base class of the tests of Arrow, Polars and Parquet data."""

import itertools
from unittest import mock

import nearwell
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from python_client import ClientTest


def dump_items(collection):
    """Returns every item of `collection` by id, as built-in values."""

    def convert(value):
        if isinstance(value, nearwell.SparseVector):
            return dict(zip(value.indices.tolist(), value.values.tolist(), strict=True))
        return value.tolist() if isinstance(value, np.ndarray) else value

    def dump_item(item):
        objects = (item.vector, item.text, item.bits, item.sparse)
        fields = {name: convert(value) for name, value in item.fields.items()}
        value = next((convert(value) for value in objects if value is not None), fields)
        return value, item.attributes

    return {item.id: dump_item(item) for item in collection.export()}


def create_reader(table, batch_rows=2):
    return pa.RecordBatchReader.from_batches(table.schema, table.to_batches(batch_rows))


class ArrowTest(ClientTest):
    def setUp(self):
        super().setUp()
        self.client = self.connect()
        self.numbers = itertools.count()

    def use_small_tables(self):
        """Makes a stream give tables of two rows, so that a few rows span several."""
        self.enterContext(mock.patch("nearwell._arrow_stream._TABLE_ROWS", 2))

    def create_collection(self, metric="l2", **settings):
        arguments = () if "fields" in settings else (metric,)
        return self.client.create(f"c{next(self.numbers)}", *arguments, **settings)

    def store(self, objects, metric="l2", **arguments):
        """Upserts into a new collection, and returns its items."""
        collection = self.create_collection(metric)
        collection.upsert(objects, **arguments)
        return dump_items(collection)

    def write_parquet(self, table, **options):
        pq.write_table(table, path := self.directory / f"{next(self.numbers)}.parquet", **options)
        return path

    def assert_refused(self, pattern, objects, metric="l2", *, index=None, **arguments):
        with self.assertRaisesRegex(nearwell.InvalidArgument, pattern) as caught:
            self.store(objects, metric, **arguments)
        self.assertEqual(caught.exception.index, index)
