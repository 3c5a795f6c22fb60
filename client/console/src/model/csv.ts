// RFC 4180 rows, with the same formula escape as the `nearwell` command's.
import { isFiniteDecimal } from "./parse.ts";

export type Cell = string | number | undefined;

/** Prefixes an apostrophe to a formula, and to a formula that already has apostrophes before it. */
function escapeFormula(text: string): string {
  const content = text.replace(/^'+/, "");
  const isFormula = /^[ \n]*[=+\-@\t\r]/.test(content) && !isFiniteDecimal(content.trim());
  return isFormula ? `'${text}` : text;
}

function formatCell(cell: Cell): string {
  const text = escapeFormula(String(cell ?? ""));
  // Spreadsheets in some locales also split at semicolons and tabs, and trim unquoted cells.
  return /[",;\t\r\n]|^ | $/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

export function formatCsvRow(cells: Cell[]): string {
  return `${cells.map(formatCell).join(",")}\n`;
}
