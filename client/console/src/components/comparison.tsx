// Items side by side, with their differences marked.
import type { ReactNode } from "react";
import type { Collection, Item } from "../api/messages.ts";
import {
  type Field,
  getAttributeNames,
  getFields,
  getObject,
  getOwnValue,
} from "../model/fields.ts";
import { formatCount, formatJson, truncateText } from "../model/format.ts";
import { ItemLink, ObjectPreview, StoredText } from "./values.tsx";

const MAX_ATTRIBUTES = 8;

interface ItemCardProps {
  id: string;
  /** Undefined if the item has been deleted. */
  item: Item | undefined;
  fields: Field[];
  /** The item from which the differences are marked. */
  baseline?: Item;
  /** As in ItemLink. */
  collection?: string;
}

/** Marks the whole value if it differs from that of `baseline`. */
function AttributeValue({ name, item, baseline }: { name: string; item: Item; baseline?: Item }) {
  const formatValue = ({ attributes }: Item) => formatJson(getOwnValue(attributes, name) ?? null);
  const value = <StoredText text={formatValue(item)} maxLength={120} />;
  return baseline && formatValue(baseline) !== formatValue(item) ? <mark>{value}</mark> : value;
}

/** One side of a comparison. */
export function ItemCard({ id, item, fields, baseline, collection }: ItemCardProps) {
  const names = getAttributeNames([item]);
  return (
    <div className="item-card">
      <ItemLink id={id} collection={collection} />
      {!item && <p className="muted">This item has been deleted.</p>}
      {item &&
        fields.map((field) => (
          <div key={field.name}>
            {field.name && <div className="field-label">{field.name}</div>}
            <ObjectPreview
              object={getObject(item, field)}
              baseline={baseline && getObject(baseline, field)}
              maxLength={600}
            />
          </div>
        ))}
      {item && names.length > 0 && (
        <dl className="properties">
          {names.slice(0, MAX_ATTRIBUTES).map((name) => (
            <div key={name}>
              <dt>{truncateText(name, 40)}</dt>
              <dd>
                <AttributeValue name={name} item={item} baseline={baseline} />
              </dd>
            </div>
          ))}
        </dl>
      )}
      {names.length > MAX_ATTRIBUTES && (
        <p className="muted">And {formatCount(names.length - MAX_ATTRIBUTES, "other attribute")}</p>
      )}
    </div>
  );
}

interface ComparisonProps {
  title: string;
  detail: string;
  actions?: ReactNode;
  children: ReactNode;
}

export function Comparison({ title, detail, actions, children }: ComparisonProps) {
  return (
    <article className="comparison">
      <header>
        <h3>{title}</h3>
        <span className="muted">{detail}</span>
        {actions}
      </header>
      <div className="sides">{children}</div>
    </article>
  );
}

/** Lays out comparisons in full rows or, if their items are only vectors, several to a row. */
export function ComparisonList(props: { collection: Collection; children: ReactNode }) {
  const isCompact = getFields(props.collection).every((field) => field.objectField === "vector");
  return <div className={isCompact ? "comparisons compact" : "comparisons"}>{props.children}</div>;
}
