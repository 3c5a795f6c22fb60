import { defineConfig } from "@playwright/test";
import { launchOptions } from "./tests/support/browser.ts";

export default defineConfig({
  testDir: "tests",
  forbidOnly: true,
  // One worker shares one server and one browser among all tests.
  workers: 1,
  timeout: 90_000,
  expect: { timeout: 15_000 },
  reporter: "list",
  // Starting a renderer process takes longer than most tests.
  use: { launchOptions, reuseContext: true },
});
