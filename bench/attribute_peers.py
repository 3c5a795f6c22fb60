"""Loads the items of the attribute benchmark into pgvector and Qdrant, and queries them."""

import shutil
from collections.abc import Callable
from functools import partial

import postgres
import qdrant_edge as qdrant
from attribute_data import AttributeData, Selection, format_tenant
from sample_data import WORK, Matrix

# A call whose arguments are already encoded, and which returns the ids of the ten nearest.
PreparedSearch = Callable[[], list[int]]


class Postgres:
    """pgvector with a B-tree on each attribute. Its searches are exact."""

    def __init__(self, connection: postgres.Connection, data: AttributeData) -> None:
        self._connection = connection
        postgres.create_table(connection, data.vectors.shape[1], "tenant", "day")
        postgres.copy_rows(connection, postgres.encode_rows(data.vectors, data.tenants, data.days))
        for column in "tenant", "day":
            connection.execute(f"CREATE INDEX ON items ({column})")
        connection.execute("VACUUM ANALYZE items")
        connection.execute("CHECKPOINT")
        connection.execute("CREATE EXTENSION pg_prewarm")
        connection.execute("SELECT pg_prewarm(oid) FROM pg_class WHERE relname ~ '^items(_.*)?$'")

    def prepare_search(self, query: Matrix, selection: Selection) -> PreparedSearch:
        condition, parameters = self._to_condition(selection)
        # The vectors are normalized, and the inner product is the fastest operator.
        statement = f"SELECT id FROM items WHERE {condition} ORDER BY v <#> %b LIMIT 10"
        parameters.append(query)
        execute = partial(self._connection.execute, statement, parameters, prepare=True)
        return lambda: [row[0] for row in execute()]

    def count_items(self, selection: Selection) -> int:
        condition, parameters = self._to_condition(selection)
        statement = f"SELECT count(*) FROM items WHERE {condition}"
        return int(self._connection.execute(statement, parameters, prepare=True).fetchall()[0][0])

    def delete_item(self, item_id: int) -> None:
        self._connection.execute("DELETE FROM items WHERE id = %s", [item_id])

    @staticmethod
    def _to_condition(selection: Selection) -> tuple[str, list[object]]:
        if len(selection.tenants) == 1:
            return "tenant = %s", [selection.tenants[0]]
        if selection.tenants:
            return "tenant = ANY(%s::int[])", [list(selection.tenants)]
        return "day >= %s AND day < %s", [selection.days.start, selection.days.stop]


class Qdrant:
    """Qdrant's embedded engine, with HNSW, 8-bit quantization and payload indexes.

    It runs in this process, so its times include no call to a server. Building its graph takes
    minutes, so the shard is kept for later runs.
    """

    # From the fastest to the most accurate. None is an exact search.
    BEAM_WIDTHS = (16, 32, 64, 128, 256, 512, 1024, None)

    def __init__(self, data: AttributeData) -> None:
        self._directory = WORK / f"qdrant-{len(data.vectors)}"
        if not self._directory.exists():
            self._build_shard(data)
        shutil.rmtree(copy := WORK / "qdrant", ignore_errors=True)
        self._shard = qdrant.EdgeShard.load(str(shutil.copytree(self._directory, copy)))

    def _build_shard(self, data: AttributeData) -> None:
        shutil.rmtree(draft := WORK / "qdrant", ignore_errors=True)
        draft.mkdir()
        config = qdrant.EdgeConfig(
            vectors=qdrant.EdgeVectorParams(data.vectors.shape[1], qdrant.Distance.Dot),
            quantization_config=qdrant.ScalarQuantizationConfig(
                qdrant.ScalarType.Int8, always_ram=True
            ),
            optimizers=qdrant.EdgeOptimizersConfig(
                default_segment_number=1, max_segment_size=1 << 24
            ),
            max_search_threads=1,
        )
        shard = qdrant.EdgeShard.create(str(draft), config)
        for name, schema in (
            ("tenant", qdrant.KeywordIndexParams(is_tenant=True)),
            ("day", qdrant.IntegerIndexParams(lookup=False, range=True)),
        ):
            shard.update(qdrant.UpdateOperation.create_field_index(name, schema))
        for first in range(0, len(data.vectors), 5000):
            rows = slice(first, first + 5000)
            columns = (column[rows].tolist() for column in (data.vectors, data.tenants, data.days))
            points = [
                qdrant.Point(item_id, vector, {"tenant": format_tenant(tenant), "day": day})
                for item_id, (vector, tenant, day) in enumerate(zip(*columns, strict=True), first)
            ]
            shard.update(qdrant.UpdateOperation.upsert_points(points))
        shard.optimize()
        shard.close()
        draft.rename(self._directory)

    def prepare_search(
        self, beam_width: int | None, query: Matrix, selection: Selection
    ) -> PreparedSearch:
        tenants = [format_tenant(tenant) for tenant in selection.tenants]
        days = qdrant.RangeFloat(gte=selection.days.start, lt=selection.days.stop)
        match = qdrant.MatchValue(tenants[0]) if len(tenants) == 1 else qdrant.MatchAny(tenants)
        condition = (
            qdrant.FieldCondition("tenant", match=match)
            if tenants
            else qdrant.FieldCondition("day", range=days)
        )
        rescoring = qdrant.QuantizationSearchParams(rescore=True, oversampling=2)
        request = qdrant.SearchRequest(
            qdrant.Query.Nearest(query.tolist()),
            limit=10,
            filter=qdrant.Filter(must=[condition]),
            params=qdrant.SearchParams(beam_width, beam_width is None, rescoring),
        )
        return lambda: [point.id for point in self._shard.search(request)]

    def delete_item(self, item_id: int) -> None:
        self._shard.update(qdrant.UpdateOperation.delete_points([item_id]))
