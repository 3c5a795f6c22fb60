import { AxeBuilder } from "@axe-core/playwright";
import { expect, openView, test } from "./support/fixtures.ts";

const SCREENS: [params: Record<string, string>, readyText: string][] = [
  [{}, "Not yet indexed"],
  [{ collection: "points", filter: "colour = 1" }, "Warning:"],
  [{ collection: "words", item: "grey" }, "Find similar"],
  [{ collection: "papers", view: "search", by: "id", id: "heat", explain: "1", run: "1" }, "Seeks"],
  [{ collection: "words", view: "distances", radius: "1" }, "Radius 1"],
  [{ collection: "embeddings", view: "recall" }, "Proven exact"],
  [{ collection: "papers", view: "duplicates", radius: "0.1", run: "1" }, "reprint"],
  [{ collection: "papers", view: "join", run: "1" }, "Retry"],
  [{ view: "nodes" }, "Warm shards"],
];

test("passes the accessibility rules in light and dark", async ({ page }) => {
  for (const [params, readyText] of SCREENS) {
    await openView(page, params);
    await expect(page.getByText(readyText)).toBeVisible();
    await expect(page.getByRole("progressbar")).toHaveCount(0);
    await page.emulateMedia({ colorScheme: "light" });
    const light = await new AxeBuilder({ page }).setLegacyMode().analyze();
    await page.emulateMedia({ colorScheme: "dark" });
    const dark = await new AxeBuilder({ page })
      .setLegacyMode()
      .withRules("color-contrast")
      .analyze();
    const violations = [...light.violations, ...dark.violations];
    const summaries = violations.flatMap(({ id, nodes }) =>
      nodes.map(({ html }) => `${id}: ${html}`),
    );
    expect.soft(summaries, page.url()).toEqual([]);
  }
});

test("fits a narrow window", async ({ page }) => {
  await page.setViewportSize({ width: 380, height: 700 });
  for (const [params, readyText] of SCREENS) {
    await openView(page, params);
    await expect(page.getByText(readyText)).toBeVisible();
    const pageWidth = await page.evaluate(() => document.documentElement.scrollWidth);
    expect.soft(pageWidth, page.url()).toBeLessThanOrEqual(380);
  }
});
