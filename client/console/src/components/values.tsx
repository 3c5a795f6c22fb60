// Stored values. They are rendered only as text nodes, and never as markup or links.
import { diffChars, diffWordsWithSpace } from "diff";
import { useMemo } from "react";
import type { StoredObject } from "../model/fields.ts";
import { formatNumber, truncateText } from "../model/format.ts";
import { formatObject } from "../model/parse.ts";
import { formatHref, useParams } from "../route.ts";
import { HeatMap } from "./heat-map.tsx";

export const MIN_HEAT_MAP_DIMENSION = 8;
const MAX_NON_TEXT_LENGTH = 120;
/** Texts that need more edits are too different for marks to help, and are slow to compare. */
const MAX_EDIT_LENGTH = 120;

export function MissingValue() {
  return <span className="muted">—</span>;
}

export function Distance({ value }: { value: number | undefined }) {
  if (value === undefined) return <MissingValue />;
  return <span title={String(value)}>{formatNumber(value)}</span>;
}

/** Splits `text` into runs, and marks the words that `baseline` lacks, or one word's characters. */
function markDifferences(text: string, baseline: string) {
  const diff = /\s/.test(text + baseline) ? diffWordsWithSpace : diffChars;
  const changes = diff(baseline, text, { maxEditLength: MAX_EDIT_LENGTH });
  return changes
    ?.filter((change) => !change.removed)
    .map(({ added, value }, index) =>
      // biome-ignore lint/suspicious/noArrayIndexKey: Runs have no other identity.
      added ? <mark key={index}>{value}</mark> : value,
    );
}

interface TextProps {
  text: string;
  maxLength: number;
  /** A text from which the differences are marked. */
  baseline?: string;
  isCode?: boolean;
}

export function StoredText({ text, maxLength, baseline, isCode }: TextProps) {
  const content = useMemo(() => {
    const excerpt = truncateText(text, maxLength);
    if (baseline === undefined) return excerpt;
    return markDifferences(excerpt, truncateText(baseline, maxLength)) ?? excerpt;
  }, [text, maxLength, baseline]);
  return <bdi className={isCode ? "stored-text code" : "stored-text"}>{content}</bdi>;
}

export function hasHeatMap(object: StoredObject): boolean {
  return object.vector.length >= MIN_HEAT_MAP_DIMENSION;
}

interface ObjectPreviewProps {
  object: StoredObject | undefined;
  maxLength: number;
  baseline?: StoredObject;
}

export function ObjectPreview({ object, maxLength, baseline }: ObjectPreviewProps) {
  if (!object) return <MissingValue />;
  if (hasHeatMap(object)) return <HeatMap vector={object.vector} />;
  const isText = object.text !== undefined;
  return (
    <StoredText
      text={formatObject(object)}
      maxLength={isText ? maxLength : MAX_NON_TEXT_LENGTH}
      baseline={baseline && formatObject(baseline)}
      isCode={!isText}
    />
  );
}

/** Opens the item's dialog. `collection` is needed only if it is not the current one. */
export function ItemLink({ id, collection }: { id: string; collection?: string }) {
  const href = formatHref({ ...useParams(), item: id, item_collection: collection });
  return (
    <a className="item-link" href={href}>
      <StoredText text={id} maxLength={80} />
    </a>
  );
}
