// A uniform view of collections with one metric and collections with named fields.
import {
  type Collection,
  type FieldDescription,
  type Hit,
  Index,
  type Item,
  Metric,
  type Object$,
} from "../api/messages.ts";

export type Field = Omit<FieldDescription, "$typeName">;
export type StoredObject = Omit<Object$, "$typeName">;

/** Returns the named fields, or else the collection's object as one field with an empty name. */
export function getFields(collection: Collection): [Field, ...Field[]] {
  const [first, ...others] = collection.fields;
  return first ? [first, ...others] : [{ ...collection, name: "" }];
}

/** Returns the field called `name`, or the first if `name` is empty. Throws if there is none. */
export function findField(collection: Collection, name: string | undefined): Field {
  const field = getFields(collection).find((candidate) => !name || candidate.name === name);
  if (!field) throw new Error(`Collection "${collection.collection}" has no field "${name}".`);
  return field;
}

export function getObject(item: Item | Hit, field: Field): StoredObject | undefined {
  return field.name === "" ? item : getOwnValue(item.fields, field.name);
}

/** Looks up a user-defined key, which may be a name that objects inherit, such as `constructor`. */
export function getOwnValue<Value>(
  record: Record<string, Value> | undefined,
  key: string,
): Value | undefined {
  return record && Object.hasOwn(record, key) ? record[key] : undefined;
}

/** Returns the sorted union of the items' top-level attribute names. */
export function getAttributeNames(items: (Item | Hit | undefined)[]): string[] {
  return [...new Set(items.flatMap((item) => Object.keys(item?.attributes ?? {})))].sort();
}

export function getFieldLabel(field: Field): string {
  return field.name || field.objectField;
}

export function formatMetric(metric: Metric): string {
  return Metric[metric]?.toLowerCase() ?? String(metric);
}

export function formatIndex(index: Index): string {
  return Index[index]?.toLowerCase() ?? String(index);
}

/** Returns whether `field` can be clustered, which needs a symmetric, non-negative distance. */
export function supportsClustering(field: Field): boolean {
  return ![Metric.BM25, Metric.DOT, Metric.SPARSE_DOT].includes(field.metric);
}

/** Spells a top-level attribute name as filters and `order_by` require. */
export function quoteAttributeName(name: string): string {
  const isBare = /^[a-z_]\w*$/i.test(name) && !/^(id|and|or|not|true|false|null)$/i.test(name);
  return isBare ? name : `"${name.replace(/["\\]/g, "\\$&")}"`;
}
