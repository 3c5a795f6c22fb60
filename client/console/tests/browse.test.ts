import { MARKUP } from "./support/collections.ts";
import {
  clickButton,
  expect,
  getColumn,
  getInput,
  getParams,
  openView,
  submitInput,
  test,
} from "./support/fixtures.ts";
import { startServer } from "./support/server.ts";

test("lists collections and describes their fields and attributes", async ({ page }) => {
  await page.goto("");
  const row = page.getByRole("row", { name: "papers" });
  await expect(row).toContainText("embedding cosine · 2");
  await row.getByRole("link").click();
  await page.getByRole("link", { name: "Schema" }).click();
  await expect(getColumn(page, "Fields", 3)).toHaveText(["bm25", "jaro_winkler", "cosine"]);
  await expect(getColumn(page, "Fields", 7)).toHaveText(["4", "4", "3"]);

  await page.getByRole("link", { name: "points" }).click();
  await expect(page.getByRole("row", { name: "unit price" })).toContainText("number 120");
  await page.getByRole("link", { name: "unit price" }).click();
  await expect(page.getByText("1–50 of 120")).toBeVisible();
});

test("pages through many collections, and finds one by name", async ({ page }) => {
  await using server = await startServer();
  const names = Array.from({ length: 52 }, (_, index) => `tenant-${index + 10}`);
  await Promise.all(names.map((name) => server.createCollection(name, { metric: "L2" })));
  await page.goto(server.url);
  await expect(page.getByRole("link", { name: "All 52" })).toBeVisible();
  await clickButton(page, "Next");
  await expect(getColumn(page, "Collections", 1)).toHaveText(["tenant-60", "tenant-61"]);
  await submitInput(page, "Name contains", "T-42");
  await expect(getColumn(page, "Collections", 1)).toHaveText(["tenant-42"]);
});

test("pages through items, also by the history and after a reload", async ({ page }) => {
  await openView(page, { collection: "points" });
  const firstId = getColumn(page, "Items", 1).first();
  await clickButton(page, "Next");
  await expect(firstId).toHaveText("p050");
  await page.keyboard.press("Enter");
  await expect(page.getByText("101–120 of 120")).toBeVisible();
  await expect(page.getByRole("button", { name: "Next" })).toBeDisabled();
  await clickButton(page, "Previous");
  await expect(firstId).toHaveText("p050");
  await page.goBack();
  await expect(firstId).toHaveText("p100");
  await page.reload();
  await expect(firstId).toHaveText("p100");
  await clickButton(page, "First");
  await expect(firstId).toHaveText("p000");
});

test("filters and orders items, and restores the form from the history", async ({ page }) => {
  await openView(page, { collection: "points" });
  const filter = 'parity = "odd" AND "unit price" < 6';
  await submitInput(page, "Filter", filter);
  await expect(getColumn(page, "Items", 1)).toHaveText(["p035", "p069", "p103"]);
  await page.getByRole("link", { name: "unit price" }).click();
  await expect(getColumn(page, "Items", 4)).toHaveText(["1", "3", "5"]);
  await page.getByRole("link", { name: "unit price" }).click();
  await expect(getColumn(page, "Items", 4)).toHaveText(["5", "3", "1"]);

  await page.evaluate(() => history.go(-3));
  await expect(getInput(page, "Filter")).toHaveValue("");
  await expect(page.getByText("1–50 of 120")).toBeVisible();
  await page.goForward();
  await expect(getInput(page, "Filter")).toHaveValue(filter);
});

test("shows the server's errors and warnings", async ({ page }) => {
  await openView(page, { collection: "points" });
  await submitInput(page, "Filter", "parity = 1");
  await expect(page.getByRole("alert")).toContainText("parity");
  await submitInput(page, "Filter", "colour = 1");
  await expect(page.getByText(/Warning:.*colour/)).toBeVisible();
  await expect(page.getByText("No item passes the filter")).toBeVisible();

  await openView(page, { collection: "absent" });
  await expect(page.getByRole("alert")).toContainText("absent");
  await openView(page, { collection: "papers", view: "search", field: "abstract" });
  await expect(page.getByRole("alert")).toHaveText('Collection "papers" has no field "abstract".');
});

test("shows every kind of object", async ({ page }) => {
  await openView(page, { collection: "fingerprints" });
  await expect(getColumn(page, "Items", 2)).toHaveText(["f0", "0f"]);
  await openView(page, { collection: "terms" });
  await expect(getColumn(page, "Items", 2)).toHaveText(["3:0.5, 17:2", "3:4"]);
  await openView(page, { collection: "papers" });
  await expect(getColumn(page, "Items", 4)).toHaveText(["—", "1, 0", "0, 1", "1, 0"]);
  await openView(page, { collection: "embeddings" });
  await expect(page.getByRole("img", { name: "Heat map of 16 dimensions" })).toHaveCount(50);
});

test("opens an item, and finds similar ones", async ({ page }) => {
  await openView(page, { collection: "points" });
  await page.getByRole("link", { name: "p007" }).click();
  await expect(getInput(page, "vector")).toHaveValue("7, 0");
  await expect(getInput(page, "attributes")).toHaveValue(/"unit price": 49/);
  await page.keyboard.press("Escape");
  await expect.poll(() => getParams(page)).toEqual({ collection: "points" });
  await page.keyboard.press("Enter");
  await page.getByRole("link", { name: "Find similar" }).click();
  await expect(getColumn(page, "Hits", 1)).toContainText(["p007", "p006", "p008"]);
  await expect(page.getByRole("dialog")).toBeHidden();
});

test("renders stored markup as text", async ({ page }) => {
  const views: Record<string, string>[] = [
    { view: "items" },
    { view: "schema" },
    { view: "search", query: MARKUP, run: "1" },
    { view: "duplicates", radius: "1", run: "1" },
    { view: "join", radius: "1", run: "1" },
  ];
  for (const view of views) {
    await openView(page, { collection: "markup", ...view });
    await expect(page).toHaveTitle(`markup · ${view.view} · Nearwell`);
    await expect(page.locator("main bdi", { hasText: "<b>bold</b>" }).first()).toBeVisible();
    await expect(page.locator("main :is(img, b, a:not([href^='#']))")).toHaveCount(0);
  }
  await page.getByRole("link", { name: "a&b=c#d %2F+" }).click();
  await expect(getInput(page, "text")).toHaveValue(`${MARKUP}!`);
});

test("explains each view of an empty collection", async ({ page }) => {
  const expectedTexts = {
    items: "No items",
    search: "No item matches",
    distances: "Distances need two items or more",
    recall: "Recall needs two items or more",
    duplicates: "No duplicates",
    join: "No pairs",
    schema: "No item has attributes",
  };
  const inputs = { by: "object", query: "1, 2", radius: "1", run: "1" };
  for (const [view, expectedText] of Object.entries(expectedTexts)) {
    await openView(page, { collection: "empty", view, ...inputs });
    await expect(page.getByText(expectedText, { exact: true })).toBeVisible();
  }
});
