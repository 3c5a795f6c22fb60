import { clickButton, expect, getColumn, openView, submitInput, test } from "./support/fixtures.ts";
import { startServer } from "./support/server.ts";

test("asks for a token, and keeps it only in the tab's session", async ({ page }) => {
  const token = "a1b2c3d4e5f60718a1b2c3d4e5f60718";
  await using server = await startServer({ token });
  await server.createCollection("private", { metric: "EDIT" }, [{ id: "1", text: "secret" }]);
  const url = `${server.url}#collection=private`;
  await page.goto(url);
  await expect(page.getByLabel("Token")).toBeFocused();
  await expect(page.getByRole("alert")).toBeHidden();
  await submitInput(page, "Token", "jeton-café");
  await expect(page.getByRole("alert")).toContainText("ASCII");
  await submitInput(page, "Token", "wrong");
  await expect(page.getByRole("alert")).toHaveText("The server rejected the token.");
  await submitInput(page, "Token", token);
  await expect(page.getByText("secret")).toBeVisible();

  await page.reload();
  await expect(page.getByText("secret")).toBeVisible();
  expect(page.url()).toBe(url);
  expect(await page.context().storageState()).toEqual({ cookies: [], origins: [] });
  await clickButton(page, "Sign out");
  await expect(page.getByLabel("Token")).toBeVisible();
  expect(await page.evaluate(() => sessionStorage.length)).toBe(0);
});

test("shows nodes and health, and notices that the server has stopped", async ({ page }) => {
  await using server = await startServer();
  await page.clock.install();
  await page.goto(server.url);
  await expect(page.getByText("No collections yet")).toBeVisible();
  await page.getByRole("link", { name: "Nodes" }).click();
  await expect(getColumn(page, "Nodes", 2)).toHaveText(["serving"]);
  await expect(page.getByLabel("Server health")).toHaveText("Serving");

  await server.stopProcess();
  await page.clock.runFor(5000);
  await expect(page.getByLabel("Server health")).toHaveText("Unreachable");
  await expect(page.getByRole("alert")).toContainText("The server cannot be reached.");
});

test("distinguishes a server that serves only reads", async ({ page }) => {
  const reply = { status: 503, json: { status: "NOT_SERVING" } };
  await page.route("**/health", (route) => route.fulfill(reply));
  await openView(page, { view: "nodes" });
  await expect(page.getByLabel("Server health")).toHaveText("Reads only");
  await expect(page.getByRole("definition")).toHaveText(["serving", "not serving"]);
});

test("works behind a path prefix", async ({ page, server }) => {
  const prefix = `${server.url}tools/nearwell/`;
  const unprefixedUrls: string[] = [];
  await page.route("**", async (route) => {
    const url = route.request().url();
    if (!url.startsWith(prefix)) unprefixedUrls.push(url);
    await route.fulfill({ response: await route.fetch({ url: url.replace(prefix, server.url) }) });
  });
  await page.goto(`${prefix}#collection=words`);
  await expect(getColumn(page, "Items", 1)).toHaveCount(6);
  await expect(page.getByLabel("Server health")).toHaveText("Serving");
  await page.unrouteAll({ behavior: "wait" });
  expect(unprefixedUrls).toEqual([]);
});

test("includes the licences of the bundled libraries", async ({ request }) => {
  const script = await (await request.get("console.js")).text();
  expect(script).toMatch(/## react-dom .*\s+MIT License/);
  expect(script).toMatch(/Copyright .* Buf Technologies/);
});
