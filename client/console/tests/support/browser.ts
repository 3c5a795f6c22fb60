import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import type { LaunchOptions } from "@playwright/test";

/** Returns $NEARWELL_CHROMIUM, or else the `chromium` on PATH. */
function findChromium(): string {
  const candidates = (process.env.PATH ?? "")
    .split(delimiter)
    .map((path) => join(path, "chromium"));
  const path = process.env.NEARWELL_CHROMIUM ?? candidates.find(existsSync);
  if (!path) throw new Error("chromium is not on PATH; install it, or set NEARWELL_CHROMIUM");
  return path;
}

// Playwright's default flags already turn off background networking.
export const launchOptions: LaunchOptions = {
  executablePath: findChromium(),
  args: ["--disable-gpu", "--disable-quic"],
};
