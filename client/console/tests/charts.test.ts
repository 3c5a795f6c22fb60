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

test("picks a radius for a search by click and keyboard", async ({ page }) => {
  await openView(page, { collection: "points", view: "distances" });
  const bars = page.getByRole("radiogroup", { name: "Radius" }).getByRole("radio");
  await bars.first().check();
  const firstRadius = Number(getParams(page).radius);
  await page.keyboard.press("ArrowRight");
  await expect(bars.nth(1)).toBeChecked();
  const radius = Number(getParams(page).radius);
  expect(radius).toBeGreaterThan(firstRadius);

  await page.getByRole("link", { name: "Search within it" }).click();
  await submitInput(page, "Id", "p000");
  await expect(getColumn(page, "Hits", 1)).toHaveCount(radius + 1);
  await page.evaluate(() => history.go(-2));
  await expect(bars.nth(1)).toBeChecked();
});

test("picks the median nearest distance for a duplicate review", async ({ page }) => {
  await openView(page, { collection: "words", view: "distances" });
  await clickButton(page, "Nearest: 1");
  await page.getByRole("link", { name: "Review duplicates" }).click();
  await expect(page.getByRole("heading", { name: "5 items in 2 groups" })).toBeVisible();
});

test("keeps the field of the histogram in which a radius is picked", async ({ page }) => {
  await openView(page, { collection: "papers", view: "distances" });
  await page.getByRole("radio").last().check();
  await expect(page.getByRole("link", { name: "Review duplicates" })).toBeHidden();
  await page.getByRole("link", { name: "embedding", exact: true }).click();
  await page.getByRole("radio").first().check();
  await page.getByRole("link", { name: "Review duplicates" }).click();
  expect(getParams(page).field).toBe("embedding");
  await expect(page.getByRole("article").getByRole("link")).toHaveText(["flutter", "reprint"]);
});

test("picks a quota or a target recall for a search", async ({ page }) => {
  await openView(page, { collection: "embeddings", view: "recall" });
  const curve = page.getByRole("radiogroup", { name: "Target recall or quota" });
  await curve.getByRole("radio", { name: "Quota 64:" }).check();
  await page.getByRole("link", { name: "Search with it" }).click();
  await submitInput(page, "Id", "7");
  await expect(getInput(page, "Quota")).toHaveValue("64");
  await expect(page.getByText("Approximate")).toBeVisible();

  await page.evaluate(() => history.go(-2));
  await curve.getByRole("radio", { name: "Target recall 0.9:" }).focus();
  await page.keyboard.press("ArrowRight");
  await expect(page.getByRole("radio", { name: "Target recall 0.95", exact: true })).toBeChecked();
  await page.getByRole("link", { name: "Search with it" }).click();
  const request = page.waitForRequest("**/Search");
  await submitInput(page, "Id", "7");
  const body = (await request).postDataJSON();
  expect([body.target_recall, body.quota]).toEqual([0.95, undefined]);
});
