import { useInfiniteQuery } from "@tanstack/react-query";
import { type Collection, type Hit, Nearwell, type SearchResponse } from "../api/messages.ts";
import { callUnary } from "../api/transport.ts";
import { FORM_QUERY_KEY } from "../components/form.tsx";
import { ItemTable } from "../components/item-table.tsx";
import { Section, type TableColumn } from "../components/layout.tsx";
import { EmptyState, Notice, QueryResult, StatusBadge, Warnings } from "../components/status.tsx";
import { Distance } from "../components/values.tsx";
import { formatCount, formatMicros, formatNumber } from "../model/format.ts";
import { buildSearchRequest } from "../model/requests.ts";
import { omitPosition, useParams } from "../route.ts";
import { ExplanationSection } from "./explanation-section.tsx";

const PAGE_SIZE = 100;

function getDistanceColumns(hits: Hit[]): TableColumn<Hit>[] {
  const clauseColumns = (hits[0]?.clauses ?? []).map(({ field }, index) => ({
    header: `${field} distance`,
    className: "number muted",
    renderCell: (hit: Hit) => <Distance value={hit.clauses[index]?.distance} />,
  }));
  const renderCell = (hit: Hit) => <Distance value={hit.distance} />;
  return [{ header: "distance", className: "number", renderCell }, ...clauseColumns];
}

function Exactness({ reply: { exact, certainRadius = 0 } }: { reply: SearchResponse }) {
  if (exact) return <StatusBadge tone="good">Exact</StatusBadge>;
  const hasGuarantee = certainRadius !== 0 && Number.isFinite(certainRadius);
  return (
    <StatusBadge tone="warning">
      Approximate{hasGuarantee && `, complete within ${formatNumber(certainRadius)}`}
    </StatusBadge>
  );
}

export function SearchResults({ collection }: { collection: Collection }) {
  const inputs = omitPosition(useParams());
  const queryKey = [FORM_QUERY_KEY, inputs];
  const search = useInfiniteQuery({
    queryKey,
    queryFn: async ({ pageParam: pageToken, signal }) => {
      const request = { ...buildSearchRequest(collection, inputs), pageSize: PAGE_SIZE, pageToken };
      return callUnary(Nearwell.method.search, request, signal);
    },
    initialPageParam: "",
    getNextPageParam: (page) => page.nextPageToken || undefined,
    staleTime: Infinity,
  });
  const first = search.data?.pages[0];
  const hits = search.data?.pages.flatMap((page) => page.hits) ?? [];
  // A failure to fetch a later page leaves the earlier ones visible.
  const error = search.isFetchNextPageError ? null : search.error;
  return (
    <QueryResult query={{ ...search, data: first, error, queryKey }} label="Searching">
      {(reply) => (
        <>
          <Warnings warnings={reply.warnings} />
          {reply.explanation && (
            <ExplanationSection explanation={reply.explanation} stats={reply.stats} />
          )}
          <Section
            title={`${search.hasNextPage ? "First " : ""}${formatCount(hits.length, "hit")}`}
            actions={
              <div className="actions">
                <span className="muted">
                  {formatNumber(reply.stats?.examined ?? 0)} examined in{" "}
                  {formatMicros(reply.stats?.micros ?? 0)}
                </span>
                <Exactness reply={reply} />
              </div>
            }
          >
            {hits.length > 0 ? (
              <ItemTable
                label="Hits"
                collection={collection}
                rows={hits}
                extraColumns={getDistanceColumns(hits)}
              />
            ) : (
              <EmptyState title="No item matches" />
            )}
            {search.error && <Notice tone="error">{search.error.message}</Notice>}
            {search.hasNextPage && (
              <div className="card-footer">
                <button
                  type="button"
                  className="button"
                  onClick={() => search.fetchNextPage({ cancelRefetch: false })}
                >
                  {search.isFetchingNextPage ? "Loading…" : "Show more hits"}
                </button>
              </div>
            )}
          </Section>
        </>
      )}
    </QueryResult>
  );
}
