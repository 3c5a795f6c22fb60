import type { Collection, Pair } from "../api/messages.ts";
import { useItems, useJob } from "../api/queries.ts";
import { Comparison, ComparisonList, ItemCard } from "../components/comparison.tsx";
import { DownloadButtons } from "../components/download-buttons.tsx";
import { FORM_QUERY_KEY } from "../components/form.tsx";
import { Section } from "../components/layout.tsx";
import { usePage } from "../components/pager.tsx";
import { EmptyState, Notice, QueryResult, Warnings } from "../components/status.tsx";
import { getFields } from "../model/fields.ts";
import { formatCount, formatNumber } from "../model/format.ts";
import { collectPairs, getPairColumns, type JoinResult, readAllPairs } from "../model/pairs.ts";
import { buildJoinRequest, getComparedFields } from "../model/requests.ts";
import { omitPosition, useParams } from "../route.ts";

const PAIRS_PER_PAGE = 24;

function formatClauses({ clauses }: Pair): string {
  const parts = clauses.map(
    ({ field, distance }) =>
      `${field} ${distance === undefined ? "missing" : formatNumber(distance)}`,
  );
  return parts.join(" · ");
}

function PairComparisons(props: { collection: Collection; other: string; pairs: Pair[] }) {
  const { collection, other, pairs } = props;
  const aQuery = useItems(collection.collection, [...new Set(pairs.map(({ a }) => a))]);
  const bQuery = useItems(other || collection.collection, [...new Set(pairs.map(({ b }) => b))]);
  const fields = getFields(collection);
  return (
    <QueryResult query={aQuery.data ? bQuery : aQuery}>
      {(bItems) =>
        pairs.map((pair) => {
          const [a, b] = [aQuery.data?.get(pair.a), bItems.get(pair.b)];
          return (
            <Comparison
              key={JSON.stringify([pair.a, pair.b])}
              title={`Distance ${formatNumber(pair.distance ?? 0)}`}
              detail={formatClauses(pair)}
            >
              <ItemCard id={pair.a} item={a} fields={fields} baseline={b} />
              <ItemCard id={pair.b} item={b} fields={fields} baseline={a} collection={other} />
            </Comparison>
          );
        })
      }
    </QueryResult>
  );
}

function PairList({ collection, result }: { collection: Collection; result: JoinResult }) {
  const { pairs, pairCount, request } = result;
  const fields = getComparedFields(collection, useParams());
  const { pageRows, pager } = usePage("Pages of pairs", pairs, PAIRS_PER_PAGE);
  const downloads = pairCount > 0 && (
    <DownloadButtons
      fileStem={`${collection.collection}-pairs`}
      columns={getPairColumns(fields)}
      readRows={(job) => readAllPairs(result, job)}
    />
  );
  return (
    <>
      <Warnings warnings={result.warnings} />
      {pairs.length < pairCount && (
        <Notice tone="info">
          The {formatNumber(pairs.length)} nearest pairs are shown. A download has all of them.
        </Notice>
      )}
      <Section
        title={formatCount(pairCount, "pair")}
        actions={
          <>
            {pager}
            {downloads}
          </>
        }
      >
        {pairCount === 0 ? (
          <EmptyState title="No pairs">Try a larger radius.</EmptyState>
        ) : (
          <ComparisonList collection={collection}>
            <PairComparisons collection={collection} other={request.other} pairs={pageRows} />
          </ComparisonList>
        )}
      </Section>
    </>
  );
}

export function JoinResults({ collection }: { collection: Collection }) {
  const inputs = omitPosition(useParams());
  const query = useJob([FORM_QUERY_KEY, inputs], async (job) =>
    collectPairs(buildJoinRequest(collection, inputs), job),
  );
  return (
    <QueryResult query={query} label="Joining">
      {(result) => <PairList collection={collection} result={result} />}
    </QueryResult>
  );
}
