import { createItems } from "./support/collections.ts";
import {
  clickButton,
  downloadLines,
  expect,
  getInput,
  openView,
  submitInput,
  test,
} from "./support/fixtures.ts";

test("shows duplicate groups side by side, and downloads them", async ({ page }) => {
  await openView(page, { collection: "words", view: "duplicates" });
  await clickButton(page, "Find groups");
  await expect(page.getByRole("alert")).toContainText("Enter a radius, k, or both.");
  await submitInput(page, "Radius", "1");
  const groups = page.getByRole("article");
  await expect(groups.locator("header")).toHaveText(["Group 03 items", "Group 12 items"]);
  await expect(groups.last().locator("mark")).toHaveText(/^[ae]$/);

  const [header, ...rows] = await downloadLines(page, "CSV");
  expect(header).toBe("id,cluster,text");
  expect(rows.sort()).toEqual([
    "color,0,color",
    "colors,0,colors",
    "colour,0,colour",
    "gray,1,gray",
    "grey,1,grey",
  ]);
});

test("groups records by the fields that can be clustered", async ({ page }) => {
  await openView(page, { collection: "papers", view: "duplicates", radius: "0.1", run: "1" });
  await expect(page.getByText("cannot be clustered: body")).toBeVisible();
  await expect(page.getByRole("article").locator("mark")).toHaveText(/^(high|low)$/);
  const rows = (await downloadLines(page, "JSON Lines")).sort().map((line) => JSON.parse(line));
  expect(rows).toEqual([
    { id: "flutter", cluster: 0, title: "Wing flutter" },
    { id: "reprint", cluster: 0, title: "Wing flutter" },
  ]);
});

test("joins records by the selected fields", async ({ page }) => {
  await openView(page, { collection: "papers", view: "join" });
  await page.getByRole("checkbox", { name: "body" }).uncheck();
  await submitInput(page, "Radius", "0.1");
  await expect(page.getByRole("article")).toContainText("title 0 · embedding 0");
  expect(await downloadLines(page, "CSV")).toEqual([
    "a,b,distance,distance_title,distance_embedding,a_title,b_title",
    "flutter,reprint,0,0,0,Wing flutter,Wing flutter",
  ]);

  await page.getByRole("checkbox", { name: "embedding" }).uncheck();
  await clickButton(page, "Find pairs");
  await expect(page.getByRole("article")).not.toContainText("embedding 0");
  expect(await downloadLines(page, "CSV")).toEqual([
    "a,b,distance,a_title,b_title",
    "flutter,reprint,0,Wing flutter,Wing flutter",
  ]);
});

test("joins two collections one to one", async ({ page }) => {
  await openView(page, { collection: "words", view: "join" });
  await page.getByLabel("Join with").selectOption("typos");
  await page.getByLabel("One to one").check();
  await clickButton(page, "Find pairs");
  await expect(page.getByRole("article").getByRole("link")).toHaveText(["zebra", "typo"]);
  expect((await downloadLines(page, "JSON Lines")).map((line) => JSON.parse(line))).toEqual([
    { a: "zebra", b: "typo", distance: 1, a_text: "zebra", b_text: "zebbra" },
  ]);
  await page.getByRole("article").getByRole("link", { name: "typo" }).click();
  await expect(getInput(page, "text")).toHaveValue("zebbra");
});

test("escapes formulas in CSV, and leaves JSON Lines as stored", async ({ page, server }) => {
  const cellsByText = {
    "=1+1": "'=1+1",
    "+A1": "'+A1",
    "-2+3": "'-2+3",
    "@SUM(A1)": "'@SUM(A1)",
    "\t=1": '"\'\t=1"',
    " =1": "' =1",
    "'=1": "''=1",
    "-1e999": "'-1e999",
    "-1.5": "-1.5",
    "'quoted": "'quoted",
    'a;=1,"b"': '"a;=1,""b"""',
  };
  const items = Object.keys(cellsByText).map((text) => ({ id: text, text }));
  await server.createCollection("formulas", { metric: "EDIT" }, items);
  await openView(page, { collection: "formulas", view: "duplicates", radius: "20", run: "1" });
  const expectedRows = Object.values(cellsByText).map((cell) => `${cell},0,${cell}`);
  expect((await downloadLines(page, "CSV")).slice(1).sort()).toEqual(expectedRows.sort());
  const texts = (await downloadLines(page, "JSON Lines")).map((line) => JSON.parse(line).text);
  expect(texts.sort()).toEqual(Object.keys(cellsByText).sort());
});

test("shows the nearest pairs of a large join, and downloads all", async ({ page }) => {
  await openView(page, { collection: "embeddings", view: "join", k: "1", run: "1" });
  const nearestDistance = await page.getByRole("article").first().getByRole("heading").innerText();

  await openView(page, { collection: "embeddings", view: "join", radius: "2", run: "1" });
  await expect(page.getByRole("heading", { name: "124,750 pairs" })).toBeVisible();
  await expect(page.getByText("The 50,000 nearest pairs are shown.")).toBeVisible();
  await expect(page.getByRole("article").first().getByRole("heading")).toHaveText(nearestDistance);
  await clickButton(page, "Last");
  await expect(page.getByText("49,993–50,000 of 50,000")).toBeVisible();
  expect(new Set(await downloadLines(page, "CSV")).size).toBe(1 + (500 * 499) / 2);
});

test("shows part of a large group, and downloads all", async ({ page, server }) => {
  const items = createItems(1200, (index) => ({ vector: [index < 1100 ? index : 10 * index] }));
  await server.createCollection("chain", { metric: "L2" }, items);
  await openView(page, { collection: "chain", view: "duplicates", radius: "1", run: "1" });
  await expect(page.getByText("1,100 items, of which 1,000 are shown")).toBeVisible();
  await clickButton(page, "Next");
  await expect(page.getByText("9–16 of 1,000")).toBeVisible();
  expect(await downloadLines(page, "JSON Lines")).toHaveLength(1100);
});

test("shows the progress of a join, and cancels it", async ({ page, server }) => {
  const items = createItems(8000, (index) => ({ vector: [index] }));
  await server.createCollection("line", { metric: "L2" }, items);
  await openView(page, { collection: "line", view: "join", radius: "8000", run: "1" });
  await expect(page.getByText(/^[\d,]+ of 8,000$/)).toBeVisible();
  const failure = page.waitForEvent("requestfailed");
  await clickButton(page, "Cancel");
  expect((await failure).url()).toContain("v1/Join");
  await expect(page.getByText("Cancelled.")).toBeVisible();
  await submitInput(page, "Radius", "1");
  await expect(page.getByRole("heading", { name: "7,999 pairs" })).toBeVisible();
});

test("reports an error within a stream, and shows no partial result", async ({ page }) => {
  const messages = [{ pairs: [{ a: "grey", b: "gray" }] }, { error: { message: "disk failed" } }];
  const body = messages.map((message) => `${JSON.stringify(message)}\n`).join("");
  await page.route("**/Join", (route) => route.fulfill({ body }), { times: 1 });
  await openView(page, { collection: "words", view: "join", radius: "1", run: "1" });
  await expect(page.getByRole("alert")).toContainText("disk failed");
  await expect(page.getByRole("article")).toHaveCount(0);
  await clickButton(page, "Retry");
  await expect(page.getByRole("article")).toHaveCount(3);
});
