import type { BuildOptions } from "esbuild";

const shared = {
  bundle: true,
  platform: "node",
  target: "node20",
  format: "esm",
  loader: { ".sh": "text", ".c": "text", ".lua": "text", ".css": "text" },
  outdir: "dist",
  logLevel: "warning",
} satisfies BuildOptions;

/** The `muster` program includes its dependencies, because one bundle starts much faster than many files. */
export const programOptions = {
  ...shared,
  entryPoints: {
    muster: "src/cli/main.ts",
    "sandbox-node": "src/sandbox/supervisor.ts",
    "search-thread": "src/kinds/call/controller/execution/search-thread.ts",
  },
  // Each command loads only its own chunks, so `validate` never pays for the Kubernetes client.
  splitting: true,
  minifySyntax: true,
  minifyWhitespace: true,
  // Node 22 and later warn about their own punycode, which a credentials library imports.
  alias: { punycode: "punycode/punycode.js" },
  external: ["bufferutil", "utf-8-validate"],
  // The CommonJS libraries in the bundle call `require`, which an ES module lacks.
  banner: {
    js: 'import { createRequire as __createRequire } from "node:module"; const require = __createRequire(import.meta.url);',
  },
} satisfies BuildOptions;

/** The library imports its dependencies, so that its schemas and its user's code share one copy of zod. */
export const libraryOptions = {
  ...shared,
  entryPoints: ["src/index.ts"],
  packages: "external",
} satisfies BuildOptions;
