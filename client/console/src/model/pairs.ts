// Collects the pairs of a join in bounded memory.
import { type JoinRequest, Nearwell, type Pair } from "../api/messages.ts";
import type { JobContext } from "../api/queries.ts";
import { callStream } from "../api/transport.ts";
import type { Column } from "./download.ts";
import { type Field, getFieldLabel, getOwnValue } from "./fields.ts";

const MAX_RETAINED_PAIRS = 50_000;

export interface JoinResult {
  request: JoinRequest;
  /** The nearest pairs, at most MAX_RETAINED_PAIRS, by distance and then by ids. */
  pairs: Pair[];
  pairCount: number;
  warnings: string[];
}

function compareIds(a: string, b: string): number {
  return Number(a > b) - Number(a < b);
}

function comparePairs(x: Pair, y: Pair): number {
  return (x.distance ?? 0) - (y.distance ?? 0) || compareIds(x.a, y.a) || compareIds(x.b, y.b);
}

export async function collectPairs(request: JoinRequest, job: JobContext): Promise<JoinResult> {
  const result: JoinResult = { request, pairs: [], pairCount: 0, warnings: [] };
  let cutoff: Pair | undefined;
  const pruneToNearest = () => {
    cutoff = result.pairs.sort(comparePairs).splice(MAX_RETAINED_PAIRS)[0] ?? cutoff;
  };
  for await (const reply of callStream(Nearwell.method.join, request, job.signal)) {
    if (reply.progress) job.reportProgress(reply.progress);
    result.warnings.push(...reply.warnings);
    result.pairCount += reply.pairs.length;
    for (const pair of reply.pairs) {
      if (!cutoff || comparePairs(pair, cutoff) < 0) result.pairs.push(pair);
    }
    if (result.pairs.length >= 2 * MAX_RETAINED_PAIRS) pruneToNearest();
  }
  pruneToNearest();
  return result;
}

/** Yields every pair of `result`, by repeating the join if some were not retained. */
export async function* readAllPairs(result: JoinResult, job: JobContext): AsyncGenerator<Pair[]> {
  if (result.pairs.length === result.pairCount) return yield result.pairs;
  for await (const reply of callStream(Nearwell.method.join, result.request, job.signal)) {
    if (reply.progress) job.reportProgress(reply.progress);
    yield reply.pairs;
  }
}

export function getPairColumns(fields: Field[]): Column<Pair>[] {
  const distanceColumns = fields.map(
    ({ name }): Column<Pair> => [
      `distance_${name}`,
      (pair) => pair.clauses.find((clause) => clause.field === name)?.distance,
    ],
  );
  const textColumns = fields
    .filter((field) => field.objectField === "text")
    .flatMap((field): Column<Pair>[] => [
      [`a_${getFieldLabel(field)}`, (pair) => pair.aText ?? getOwnValue(pair.aTexts, field.name)],
      [`b_${getFieldLabel(field)}`, (pair) => pair.bText ?? getOwnValue(pair.bTexts, field.name)],
    ]);
  return [
    ["a", (pair) => pair.a],
    ["b", (pair) => pair.b],
    ["distance", (pair) => pair.distance],
    ...(fields.length > 1 ? distanceColumns : []),
    ...textColumns,
  ];
}
