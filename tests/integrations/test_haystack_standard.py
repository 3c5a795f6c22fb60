"""Runs Haystack's standard suites for document stores, both blocking and asynchronous."""

from dataclasses import replace

import numpy as np
import pytest
from haystack import Document
from haystack.document_stores.errors import DuplicateDocumentError
from haystack.testing import document_store as suite
from haystack.testing import document_store_async as async_suite
from nearwell.haystack import NearwellDocumentStore


class StoreFixture:
    @pytest.fixture
    def document_store(self, location):
        return NearwellDocumentStore(**location)

    @staticmethod
    def assert_documents_are_equal(received, expected):
        """Compares exactly and in order, as the suite does, but with embeddings in float32."""
        assert received == [
            replace(each, embedding=each.embedding and np.float32(each.embedding))
            for each in expected
        ]


class TestBlocking(
    StoreFixture,
    suite.DocumentStoreBaseExtendedTests,
    suite.CountDocumentsByFilterTest,
    suite.CountUniqueMetadataByFilterTest,
    suite.GetMetadataFieldsInfoTest,
    suite.GetMetadataFieldMinMaxTest,
    suite.GetMetadataFieldUniqueValuesTest,
):
    def test_write_documents(self, document_store):
        """The suite requires each store to test its own default policy."""
        documents = [Document(content="text")]
        assert document_store.write_documents(documents) == 1
        with pytest.raises(DuplicateDocumentError):
            document_store.write_documents(documents)


class TestAsync(
    StoreFixture,
    async_suite.CountDocumentsAsyncTest,
    async_suite.CountDocumentsByFilterAsyncTest,
    async_suite.CountUniqueMetadataByFilterAsyncTest,
    async_suite.DeleteAllAsyncTest,
    async_suite.DeleteByFilterAsyncTest,
    async_suite.DeleteDocumentsAsyncTest,
    async_suite.FilterDocumentsAsyncTest,
    async_suite.GetMetadataFieldMinMaxAsyncTest,
    async_suite.GetMetadataFieldsInfoAsyncTest,
    async_suite.GetMetadataFieldUniqueValuesAsyncTest,
    async_suite.UpdateByFilterAsyncTest,
    async_suite.WriteDocumentsAsyncTest,
):
    async def test_write_documents_async(self, document_store):
        """The suite requires each store to test its own default policy."""
        documents = [Document(content="text")]
        assert await document_store.write_documents_async(documents) == 1
        with pytest.raises(DuplicateDocumentError):
            await document_store.write_documents_async(documents)
