import { readFile } from "node:fs/promises";
import { test as base, expect, type Page } from "@playwright/test";
import { createSharedCollections } from "./collections.ts";
import { type Server, startServer } from "./server.ts";

export { expect };

/** Fails any test whose page throws, violates its CSP, or requests anything but loopback. */
export const test = base.extend<object, { server: Server }>({
  server: [
    // biome-ignore lint/correctness/noEmptyPattern: Playwright reads dependencies from the pattern.
    async ({}, use) => {
      await using server = await startServer();
      await createSharedCollections(server);
      await use(server);
    },
    { scope: "worker" },
  ],
  baseURL: ({ server }, use) => use(server.url),
  page: async ({ page }, use) => {
    const problems: string[] = [];
    page.on("pageerror", (error) => problems.push(String(error)));
    page.on("console", (message) => {
      if (message.text().includes("Content Security Policy")) problems.push(message.text());
    });
    page.on("request", (request) => {
      if (!request.url().includes("//127.0.0.1:")) problems.push(request.url());
    });
    await use(page);
    expect(problems).toEqual([]);
  },
});

export async function openView(page: Page, params: Record<string, string>) {
  await page.goto(`#${new URLSearchParams(params)}`);
}

export function getParams(page: Page) {
  return Object.fromEntries(new URLSearchParams(new URL(page.url()).hash.slice(1)));
}

/** Locates the cells of a table's column, which is numbered from 1. */
export function getColumn(page: Page, tableName: string, columnNumber: number) {
  const table = page.getByRole("table", { name: tableName, exact: true });
  return table.locator(`tbody td:nth-child(${columnNumber})`);
}

export function getInput(page: Page, name: string) {
  return page.getByRole("textbox", { name, exact: true });
}

export async function submitInput(page: Page, name: string, value: string) {
  await getInput(page, name).fill(value);
  await getInput(page, name).press("Enter");
}

export async function clickButton(page: Page, name: string) {
  await page.getByRole("button", { name, exact: true }).click();
}

export async function downloadLines(page: Page, format: "CSV" | "JSON Lines") {
  const download = page.waitForEvent("download");
  await clickButton(page, `Download ${format}`);
  return (await readFile(await (await download).path(), "utf8")).split("\n").slice(0, -1);
}
