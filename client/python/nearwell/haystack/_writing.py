"""Writes documents under Haystack's policies for duplicate ids."""

from haystack import Document
from haystack.document_stores.errors import DuplicateDocumentError
from haystack.document_stores.types import DuplicatePolicy

from nearwell import FailedPrecondition
from nearwell._adapters.filters import format_filter
from nearwell._adapters.operations import upsert_records
from nearwell._adapters.records import Record, encode_records
from nearwell._adapters.store import OpenStore
from nearwell.haystack._documents import to_record

# This bounds the records that are encoded again after each conflict under SKIP.
_MAX_UPSERT_RECORDS = 8192


async def write_documents(
    store: OpenStore, documents: list[Document], policy: DuplicatePolicy
) -> int:
    """Stores `documents`, and returns the number written. The policy NONE means FAIL."""
    records = list(map(to_record, documents))
    if policy == DuplicatePolicy.OVERWRITE:
        await upsert_records(store, records)
        return len(records)
    skips_duplicates = policy == DuplicatePolicy.SKIP
    records_by_id: dict[str, Record] = {}
    for record in records:
        if record.id in records_by_id and not skips_duplicates:
            raise DuplicateDocumentError(f"the id {record.id!r} is given more than once")
        records_by_id.setdefault(record.id, record)
    records = list(records_by_id.values())
    written_count = 0
    for start in range(0, len(records), _MAX_UPSERT_RECORDS):
        pending = records[start : start + _MAX_UPSERT_RECORDS]
        while pending:
            stored_count, duplicate_id = await _insert_records(store, pending)
            written_count += stored_count
            if duplicate_id is None:
                break
            if not skips_duplicates:
                raise DuplicateDocumentError(
                    f"a document with the id {duplicate_id!r} already exists. The first "
                    f"{written_count} documents were stored."
                )
            pending = pending[stored_count:]
            existing = await store.collection.get([record.id for record in pending])
            existing_ids = {duplicate_id, *existing.ids}
            # A Document accepts an integer id, which the server returns as a string.
            pending = [record for record in pending if str(record.id) not in existing_ids]
    return written_count


async def _insert_records(store: OpenStore, records: list[Record]) -> tuple[int, str | None]:
    """Stores `records` in atomic batches, and stops before the first that has an existing id.

    Returns the number of records stored, and that id if there is one.
    """
    acknowledged_counts = [0]
    try:
        await store.collection.upsert(
            *encode_records(records),
            condition=format_filter(False),
            condition_per_batch=True,
            progress=lambda progress: acknowledged_counts.append(progress.done),
        )
    except FailedPrecondition as error:
        if error.reason != "CONDITION_FAILED":
            raise
        return acknowledged_counts[-1], error.id
    return len(records), None
