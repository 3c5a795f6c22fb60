// Parsers of form inputs. Each throws an Error that names the input and its value.
import type { MessageInitShape } from "@bufbuild/protobuf";
import type { ObjectSchema } from "../api/messages.ts";
import { type Field, getFieldLabel, type StoredObject } from "./fields.ts";
import { truncateText } from "./format.ts";

const MAX_UINT32 = 2 ** 32 - 1;
const MAX_FLOAT32 = 3.4028235e38;
const DECIMAL_NUMBER = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;

export function isFiniteDecimal(text: string): boolean {
  return DECIMAL_NUMBER.test(text) && Number.isFinite(Number(text));
}

function createInputError(label: string, expected: string, text: string): Error {
  return new Error(`${label} must be ${expected}; got "${truncateText(text, 40)}".`);
}

/** Returns undefined if `text` is blank. */
export function parseNumber(label: string, text = ""): number | undefined {
  if (text.trim() === "") return undefined;
  if (!isFiniteDecimal(text.trim())) throw createInputError(label, "a finite number", text);
  return Number(text);
}

/** Returns undefined if `text` is blank. */
export function parseUint32(label: string, text = ""): number | undefined {
  return text.trim() === "" ? undefined : parseRequiredUint32(label, text.trim());
}

function parseRequiredUint32(label: string, text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= MAX_UINT32) return Number(text);
  throw createInputError(label, `an integer from 0 to ${MAX_UINT32}`, text);
}

function parseFloat32(label: string, text: string): number {
  if (isFiniteDecimal(text) && Math.abs(Number(text)) <= MAX_FLOAT32) return Number(text);
  throw createInputError(label, "a finite float32 number", text);
}

/** Splits a list at commas or white space, after removing any brackets around it. */
function splitList(text: string): string[] {
  const content = text
    .trim()
    .replace(/^\[(.*)\]$/s, "$1")
    .trim();
  return content === "" ? [] : content.split(/\s*,\s*|\s+/);
}

function parseSparseEntry(label: string, entry: string): [number, number] {
  const [, index, value] = /^([^:]*):([^:]*)$/.exec(entry) ?? [];
  if (index === undefined || value === undefined) {
    throw createInputError(`Each entry of ${label}`, "index:value", entry);
  }
  return [
    parseRequiredUint32(`Each index of ${label}`, index),
    parseFloat32(`Each value of ${label}`, value),
  ];
}

/** Parses the query of `field`, in the notation of formatObject(). */
export function parseObject(
  field: Field,
  text: string,
): Omit<MessageInitShape<typeof ObjectSchema>, "$typeName"> {
  const label = `"${getFieldLabel(field)}"`;
  switch (field.objectField) {
    case "text":
      return { text };
    case "bits":
      return { bits: text.trim() };
    case "sparse": {
      const entries = splitList(text).map((entry) => parseSparseEntry(label, entry));
      const indices = entries.map(([index]) => index);
      return { sparse: { indices, values: entries.map(([, value]) => value) } };
    }
    default:
      return {
        vector: splitList(text).map((value, i) => parseFloat32(`Element ${i} of ${label}`, value)),
      };
  }
}

export function formatObject({ text, bits, sparse, vector }: StoredObject): string {
  const entries = sparse?.indices.map((index, i) => `${index}:${sparse.values[i]}`) ?? vector;
  return text ?? bits ?? entries.join(", ");
}
