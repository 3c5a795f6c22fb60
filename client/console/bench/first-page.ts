// Prints the milliseconds from navigation until the console has painted a page of items, as JSON.
// Usage: node bench/first-page.ts URL ROUND_COUNT
import { chromium } from "@playwright/test";
import { launchOptions } from "../tests/support/browser.ts";

/** Runs in the page, and resolves after the frame that first shows both the items and their count. */
function waitForItems(): Promise<{ milliseconds: number; range: string; ids: string[] }> {
  return new Promise((resolve) => {
    const checkFrame = () => {
      const range = document.querySelector(".pager span")?.textContent ?? "";
      const ids = [...document.querySelectorAll("td.id-cell")].map((cell) => cell.textContent);
      if (ids.length === 0 || !range.includes(" of ")) requestAnimationFrame(checkFrame);
      else setTimeout(() => resolve({ milliseconds: performance.now(), range, ids }));
    };
    checkFrame();
  });
}

const [url, roundCount] = process.argv.slice(2);
if (!url || !roundCount) throw new Error("usage: node bench/first-page.ts URL ROUND_COUNT");
await using browser = await chromium.launch(launchOptions);
const rounds = [];
for (let round = 0; round < Number(roundCount); ++round) {
  // Each page has a new browser context, and so an empty cache.
  await using page = await browser.newPage();
  await page.goto(url, { waitUntil: "commit" });
  rounds.push(await page.evaluate(waitForItems));
}
console.log(JSON.stringify(rounds));
