import {
  clickButton,
  expect,
  getColumn,
  getInput,
  openView,
  submitInput,
  test,
} from "./support/fixtures.ts";

const QUERIES = [
  { collection: "words", query: "colar", id: "color", distance: "1" },
  { collection: "points", query: "[10.25, 0]", id: "p010", distance: "0.25" },
  { collection: "fingerprints", query: "F1", id: "high", distance: "1" },
  { collection: "terms", query: "17:3 3:1", id: "first", distance: "-6.5" },
];

for (const { collection, query, id, distance } of QUERIES) {
  test(`searches ${collection} by an object`, async ({ page }) => {
    await openView(page, { collection, view: "search" });
    await page.getByLabel("Search by").selectOption("object");
    await submitInput(page, "Query", query);
    await expect(getColumn(page, "Hits", 1).first()).toHaveText(id);
    await expect(getColumn(page, "Hits", 2).first()).toHaveText(distance);
    await expect(page.getByText("Exact", { exact: true })).toBeVisible();
  });
}

test("searches by id with a filter, and explains the work", async ({ page }) => {
  await openView(page, { collection: "points", view: "search" });
  await getInput(page, "Filter").fill('parity = "odd"');
  await getInput(page, "k").fill("2");
  await page.getByLabel("Explain").check();
  await submitInput(page, "Id", "p010");
  await expect(getColumn(page, "Hits", 1)).toHaveText(["p009", "p011"]);
  await page.reload();
  await expect(page.getByRole("region", { name: "Explanation" })).toContainText("Items60");
  await expect(getColumn(page, "Pages", 1)).toContainText(["index", "originals", "all"]);
});

test("fuses weighted clauses", async ({ page }) => {
  await openView(page, { collection: "papers", view: "search", explain: "1" });
  await page.getByLabel("Search by").selectOption("clauses");
  await getInput(page, "Query of body").fill("high flutter");
  await submitInput(page, "Query of embedding", "0, 1");
  await expect(getColumn(page, "Hits", 1)).toHaveText(["heat", "flutter", "reprint"]);
  await expect(getColumn(page, "Hits", 4)).toHaveText(["0", "1", "1"]);
  await expect(getColumn(page, "Work by clause", 1)).toHaveText(["body", "embedding"]);
  await submitInput(page, "Weight of body", "10");
  await expect(getColumn(page, "Hits", 1).first()).toHaveText("flutter");

  await page.getByLabel("Fusion").selectOption("Reciprocal rank");
  const request = page.waitForRequest("**/Search");
  await clickButton(page, "Search");
  expect((await request).postDataJSON()).toMatchObject({ fusion: "RRF" });
});

test("continues a long answer on request", async ({ page }) => {
  await openView(page, {
    collection: "points",
    view: "search",
    id: "p000",
    radius: "110",
    run: "1",
  });
  await expect(page.getByRole("heading", { name: "First 100 hits" })).toBeVisible();
  await clickButton(page, "Show more hits");
  await expect(page.getByRole("heading", { name: "111 hits" })).toBeVisible();
  await expect(getColumn(page, "Hits", 1).last()).toHaveText("p110");
});

test("names the input that is invalid", async ({ page }) => {
  const cases: [Record<string, string>, string][] = [
    [{ query: "" }, "Enter a query."],
    [{ query: "1,,2" }, 'Element 1 of "vector" must be a finite float32 number; got "".'],
    [{ query: "1 1e39" }, 'Element 1 of "vector" must be a finite float32 number; got "1e39".'],
    [{ query: "1 2 3" }, "dimension 3"],
    [{ k: "1.5" }, 'k must be an integer from 0 to 4294967295; got "1.5".'],
    [{ radius: "0,5" }, 'Radius must be a finite number; got "0,5".'],
    [{ collection: "terms", query: "3" }, 'Each entry of "sparse" must be index:value; got "3".'],
  ];
  const defaults = { collection: "points", view: "search", by: "object", query: "1 2", run: "1" };
  for (const [params, expectedMessage] of cases) {
    await openView(page, { ...defaults, ...params });
    await expect(page.getByRole("alert")).toContainText(expectedMessage);
  }
});

test("repeats a search that is submitted again", async ({ page, server }) => {
  await server.createCollection("growing", { metric: "EDIT" }, [{ id: "1", text: "one" }]);
  await openView(page, { collection: "growing", view: "search", query: "two", run: "1" });
  await expect(getColumn(page, "Hits", 1)).toHaveText(["1"]);
  await server.callMethod("Upsert", { collection: "growing", items: [{ id: "2", text: "two" }] });
  await clickButton(page, "Search");
  await expect(getColumn(page, "Hits", 1)).toHaveText(["2", "1"]);
});
