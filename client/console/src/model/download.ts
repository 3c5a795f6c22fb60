// Encodes rows as CSV or JSON Lines, and saves them as a file.
import { yieldToEventLoop } from "../api/lines.ts";
import { type Cell, formatCsvRow } from "./csv.ts";

export type FileFormat = "csv" | "jsonl";
export type Column<Row> = [name: string, getCell: (row: Row) => Cell];
export type Batches<Row> = Iterable<Row[]> | AsyncIterable<Row[]>;

const MEDIA_TYPES = { csv: "text/csv;charset=utf-8", jsonl: "application/jsonl" };
const ROWS_PER_TASK = 5000;
const URL_LIFETIME_MS = 60_000;

function formatRow<Row>(format: FileFormat, columns: Column<Row>[], row: Row): string {
  if (format === "csv") return formatCsvRow(columns.map(([, getCell]) => getCell(row)));
  const entries = columns.map(([name, getCell]) => [name, getCell(row)]);
  return `${JSON.stringify(Object.fromEntries(entries))}\n`;
}

/** Encodes `batches` into blobs, which are outside the JavaScript heap and may be paged to disk. */
export async function encodeRows<Row>(
  format: FileFormat,
  columns: Column<Row>[],
  batches: Batches<Row>,
  reportRowCount: (rowCount: number) => void,
): Promise<Blob> {
  const parts: BlobPart[] = format === "csv" ? [formatCsvRow(columns.map(([name]) => name))] : [];
  let rowCount = 0;
  for await (const batch of batches) {
    for (let start = 0; start < batch.length; start += ROWS_PER_TASK) {
      const rows = batch.slice(start, start + ROWS_PER_TASK);
      parts.push(new Blob([rows.map((row) => formatRow(format, columns, row)).join("")]));
      rowCount += rows.length;
      reportRowCount(rowCount);
      await yieldToEventLoop();
    }
  }
  return new Blob(parts, { type: MEDIA_TYPES[format] });
}

export function saveFile(fileName: string, content: Blob): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(content);
  link.download = fileName;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), URL_LIFETIME_MS);
}
