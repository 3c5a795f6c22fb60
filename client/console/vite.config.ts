import { existsSync, readFileSync } from "node:fs";
import { defineConfig, type Plugin } from "vite";

const SCRIPT_FILE = "console.js";
const LICENSE_FILE = "licenses.md";

/** Returns the distinct copyright comments with which the modules' source files begin. */
function readCopyrightHeaders(moduleIds: string[]): string[] {
  const headers = moduleIds
    .filter((id) => id.includes("/node_modules/") && existsSync(id))
    .map((id) => /^\/\/ Copyright.*\n(\/\/.*\n)*/.exec(readFileSync(id, "utf8"))?.[0]);
  return [...new Set(headers)].filter((header) => header !== undefined);
}

/**
 * Moves Vite's list of the bundled libraries' licences into a comment at the end of the script, and
 * adds their source headers, which are the only notices of a package without a licence file.
 */
function inlineLicenses(): Plugin {
  return {
    name: "inline-licenses",
    generateBundle: {
      order: "post",
      handler(_options, bundle) {
        const script = bundle[SCRIPT_FILE];
        const licenses = bundle[LICENSE_FILE];
        if (script?.type !== "chunk" || licenses?.type !== "asset") {
          this.error(`the bundle lacks ${SCRIPT_FILE} or ${LICENSE_FILE}`);
        }
        const notices = [licenses.source, ...readCopyrightHeaders(script.moduleIds)].join("\n");
        script.code += `\n/*!\n${notices.replaceAll("*/", "* /")}\n*/\n`;
        delete bundle[LICENSE_FILE];
      },
    },
  };
}

// The server embeds files by name, so names have no hashes. URLs are relative for path prefixes.
export default defineConfig({
  base: "./",
  plugins: [inlineLicenses()],
  build: {
    license: { fileName: LICENSE_FILE },
    modulePreload: false,
    rolldownOptions: {
      // React Query's "use client" directives matter only to server rendering.
      checks: { moduleLevelDirective: false },
      output: { entryFileNames: SCRIPT_FILE, assetFileNames: "console[extname]" },
    },
  },
  server: {
    proxy: {
      // The server refuses a request whose Origin differs from its Host, so both are preserved.
      "^/(v1/|health|openapi\\.json)": { target: "http://127.0.0.1:7480", changeOrigin: false },
    },
  },
});
