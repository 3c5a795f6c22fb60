// Translates URL parameters into requests. The inputs of a field are named `INPUT.FIELD`.
import { create } from "@bufbuild/protobuf";
import {
  type ClusterRequest,
  ClusterRequestSchema,
  type Collection,
  Fusion,
  type JoinRequest,
  JoinRequestSchema,
  type SearchRequest,
  SearchRequestSchema,
} from "../api/messages.ts";
import type { Params } from "../route.ts";
import { type Field, findField, getFields } from "./fields.ts";
import { parseNumber, parseObject, parseUint32 } from "./parse.ts";

export type SearchMode = "object" | "id" | "clauses";

/** Text is easy to type, whereas any other object is easier to name by an item's id. */
export function getDefaultSearchMode(field: Field): SearchMode {
  return field.objectField === "text" ? "object" : "id";
}

export function getSearchMode(collection: Collection, { by }: Params): SearchMode {
  const isValid = by === "object" || by === "id" || by === "clauses";
  return isValid ? by : getDefaultSearchMode(getFields(collection)[0]);
}

/** Returns the fields that a join, a clustering or a search by id compares. */
export function getComparedFields(collection: Collection, params: Params): Field[] {
  if (params.field) return [findField(collection, params.field)];
  const fields = getFields(collection).filter(({ name }) => !params[`exclude.${name}`]);
  if (fields.length === 0) throw new Error("Select at least one field.");
  return fields;
}

function buildClause({ name }: Field, params: Params) {
  return {
    field: name,
    weight: parseNumber(`The weight of "${name}"`, params[`weight.${name}`]),
    missingDistance: parseNumber(`The missing distance of "${name}"`, params[`missing.${name}`]),
  };
}

function buildFieldSelection(collection: Collection, params: Params) {
  if (params.field || collection.fields.length < 2) {
    return { field: findField(collection, params.field).name };
  }
  const fields = getComparedFields(collection, params);
  return { clauses: fields.map((field) => buildClause(field, params)) };
}

function buildQuery(collection: Collection, params: Params) {
  switch (getSearchMode(collection, params)) {
    case "id":
      if (!params.id) throw new Error("Enter the id of an item.");
      return { id: params.id, ...buildFieldSelection(collection, params) };
    case "object": {
      const field = findField(collection, params.field);
      if (!params.query) throw new Error("Enter a query.");
      return { field: field.name, ...parseObject(field, params.query) };
    }
    case "clauses": {
      const clauses = collection.fields.flatMap((field) => {
        const query = params[`query.${field.name}`];
        return query ? [{ ...buildClause(field, params), ...parseObject(field, query) }] : [];
      });
      if (clauses.length === 0) throw new Error("Enter a query for at least one field.");
      return { clauses };
    }
  }
}

function buildLimits(params: Params) {
  return {
    k: parseUint32("k", params.k),
    radius: parseNumber("Radius", params.radius),
    filter: params.filter,
  };
}

export function buildSearchRequest(collection: Collection, params: Params): SearchRequest {
  const query = buildQuery(collection, params);
  return create(SearchRequestSchema, {
    collection: collection.collection,
    ...query,
    ...buildLimits(params),
    fusion: "clauses" in query && params.fusion === "rrf" ? Fusion.RRF : undefined,
    targetRecall: parseNumber("Target recall", params.target_recall),
    quota: parseUint32("Quota", params.quota),
    groupBy: params.group_by,
    tieBreak: params.tie_break,
    explain: !!params.explain,
    withVectors: true,
  });
}

/** Builds the part that joins and clusterings have in common. */
function buildPairing(collection: Collection, params: Params) {
  return {
    collection: collection.collection,
    ...buildFieldSelection(collection, params),
    ...buildLimits(params),
    same: params.same ? [params.same] : [],
    withText: true,
  };
}

export function buildJoinRequest(collection: Collection, params: Params): JoinRequest {
  return create(JoinRequestSchema, {
    ...buildPairing(collection, params),
    other: params.other,
    otherFilter: params.other && params.other_filter,
    oneToOne: !!params.one_to_one,
  });
}

export function buildClusterRequest(collection: Collection, params: Params): ClusterRequest {
  const pairing = buildPairing(collection, params);
  // With neither limit the server would find broad clusters, which are not duplicates.
  if (pairing.radius === undefined && pairing.k === undefined) {
    throw new Error("Enter a radius, k, or both.");
  }
  const minSize = parseUint32("Minimum size", params.min_size) ?? 2;
  return create(ClusterRequestSchema, { ...pairing, minSize });
}
