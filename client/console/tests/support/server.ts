import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";

const BIN = process.env.NEARWELL_BIN ?? join(import.meta.dirname, "../../../../build/bin");

export type Server = Awaited<ReturnType<typeof startServer>>;

/** Starts nearwell-server on loopback with a temporary data directory, which disposal deletes. */
export async function startServer({ token }: { token?: string } = {}) {
  const directory = await mkdtemp(join(tmpdir(), "nearwell-console-"));
  const flags = ["--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--memory", "512MiB"];
  const child = spawn(join(BIN, "nearwell-server"), ["--data", directory, ...flags], {
    env: { ...process.env, NEARWELL_TOKEN: token },
    stdio: ["ignore", "ignore", "pipe"],
  });
  const exit = once(child, "close");
  const url = await new Promise<string>((resolve, reject) => {
    let log = "";
    child.stderr.on("data", (chunk) => {
      log += chunk;
      const address = /http on ([\d.:]+).*listening on/s.exec(log)?.[1];
      if (address) resolve(`http://${address}/`);
    });
    exit.then(() => reject(new Error(`nearwell-server exited: ${log}`)), reject);
  });

  async function callMethod(method: string, request: object): Promise<string> {
    const response = await fetch(`${url}v1/${method}`, {
      method: "POST",
      headers: {
        "Content-Type": "application/json",
        ...(token && { Authorization: `Bearer ${token}` }),
      },
      body: JSON.stringify(request),
    });
    const body = await response.text();
    if (!response.ok) throw new Error(`${method} failed with status ${response.status}: ${body}`);
    return body;
  }

  async function createCollection(collection: string, settings: object, items: object[] = []) {
    await callMethod("CreateCollection", { collection, ...settings });
    if (items.length > 0) await callMethod("Upsert", { collection, items });
  }

  async function stopProcess() {
    child.kill();
    await exit;
  }

  return {
    url,
    callMethod,
    createCollection,
    stopProcess,
    async [Symbol.asyncDispose]() {
      await stopProcess();
      await rm(directory, { recursive: true });
    },
  };
}
