// The collections that all tests share. No test modifies them.
import type { Server } from "./server.ts";

export const MARKUP = '<img src="x" onerror="document.title = 1"><b>bold</b>';

export function createItems(count: number, createItem: (index: number) => object): object[] {
  return Array.from({ length: count }, (_, index) => ({ id: `${index}`, ...createItem(index) }));
}

/** Returns a deterministic vector that is unlike those of other seeds. */
export function createVector(seed: number, dimension: number): number[] {
  return Array.from({ length: dimension }, (_, i) => Math.sin((seed + 1) * (i + 1.5) ** 2));
}

function createPaper(id: string, body: string, title: string, embedding?: number[]) {
  const texts = { body: { text: body }, title: { text: title } };
  return { id, fields: { ...texts, ...(embedding && { embedding: { vector: embedding } }) } };
}

export async function createSharedCollections({ createCollection }: Server) {
  await createCollection("empty", { metric: "COSINE" });
  // Item p007 is at (7, 0), so distances are differences of numbers.
  await createCollection(
    "points",
    { metric: "L2" },
    createItems(120, (index) => ({
      id: `p${String(index).padStart(3, "0")}`,
      vector: [index, 0],
      attributes: { parity: index % 2 ? "odd" : "even", "unit price": (index * 7) % 120 },
    })),
  );
  await createCollection(
    "embeddings",
    { metric: "COSINE" },
    createItems(500, (index) => ({ vector: createVector(index, 16) })),
  );
  await createCollection(
    "words",
    { metric: "EDIT" },
    ["colour", "color", "colors", "grey", "gray", "zebra"].map((text) => ({ id: text, text })),
  );
  await createCollection("typos", { metric: "EDIT" }, [{ id: "typo", text: "zebbra" }]);
  await createCollection("fingerprints", { metric: "HAMMING" }, [
    { id: "low", bits: "0f" },
    { id: "high", bits: "f0" },
  ]);
  await createCollection("terms", { metric: "SPARSE_DOT" }, [
    { id: "first", sparse: { indices: [3, 17], values: [0.5, 2] } },
    { id: "second", sparse: { indices: [3], values: [4] } },
  ]);
  const fields = [
    { name: "body", metric: "BM25" },
    { name: "title", metric: "JARO_WINKLER" },
    { name: "embedding", metric: "COSINE" },
  ];
  await createCollection("papers", { fields }, [
    createPaper("flutter", "wing flutter at high speed", "Wing flutter", [1, 0]),
    createPaper("reprint", "wing flutter at low speed", "Wing flutter", [1, 0]),
    createPaper("heat", "heat transfer in a nozzle", "Heat transfer", [0, 1]),
    createPaper("draft", "unfinished notes", "Draft"),
  ]);
  await createCollection("markup", { metric: "EDIT" }, [
    { id: MARKUP, text: MARKUP, attributes: { [MARKUP]: MARKUP, constructor: "own" } },
    { id: "a&b=c#d %2F+", text: `${MARKUP}!`, attributes: { link: "javascript:alert(1)" } },
  ]);
}
