// Formatting for display. Downloads and URLs keep full precision instead.
import type { JsonValue } from "@bufbuild/protobuf";

const LOCALE = "en-US";
const INTEGER = new Intl.NumberFormat(LOCALE, { maximumFractionDigits: 0 });
const DECIMAL = new Intl.NumberFormat(LOCALE, { maximumSignificantDigits: 4 });
const COMPACT = new Intl.NumberFormat(LOCALE, { notation: "compact" });
const PERCENT = new Intl.NumberFormat(LOCALE, { style: "percent", maximumFractionDigits: 1 });
const BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB"];

export function formatNumber(value: number | bigint): string {
  if (typeof value === "bigint" || Math.abs(value) >= 1000) return INTEGER.format(value);
  if (value === 0) return "0";
  return Math.abs(value) < 1e-4 ? value.toExponential(2) : DECIMAL.format(value);
}

export function formatCompact(value: number | bigint): string {
  return COMPACT.format(value);
}

export function formatPercent(share: number): string {
  return PERCENT.format(share);
}

export function formatCount(count: number | bigint, noun: string): string {
  return `${INTEGER.format(count)} ${noun}${Number(count) === 1 ? "" : "s"}`;
}

export function formatBytes(byteCount: bigint): string {
  const exponent = Math.floor(Math.log2(Math.max(Number(byteCount), 1)) / 10);
  const unitIndex = Math.min(exponent, BYTE_UNITS.length - 1);
  const value = Number(byteCount) / 1024 ** unitIndex;
  return `${formatNumber(Number(value.toFixed(1)))} ${BYTE_UNITS[unitIndex]}`;
}

export function formatMicros(micros: number): string {
  if (micros < 1000) return `${INTEGER.format(micros)} µs`;
  const [value, unit] = micros < 1e6 ? [micros / 1e3, "ms"] : [micros / 1e6, "s"];
  return `${formatNumber(Number(value.toPrecision(3)))} ${unit}`;
}

export function formatJson(value: JsonValue): string {
  return typeof value === "string" ? value : JSON.stringify(value);
}

export function formatSettings(settings: Record<string, string | number>): string {
  return Object.entries(settings)
    .map(([name, value]) => `${name}=${typeof value === "number" ? formatNumber(value) : value}`)
    .sort()
    .join(", ");
}

/** Cuts `text` to `maxLength` code units and an ellipsis, without splitting a surrogate pair. */
export function truncateText(text: string, maxLength: number): string {
  if (text.length <= maxLength) return text;
  return `${text.slice(0, maxLength).replace(/[\ud800-\udbff]$/, "")}…`;
}
