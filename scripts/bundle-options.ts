import type { BuildOptions, Plugin } from "esbuild";

const shared = {
  bundle: true,
  platform: "node",
  target: "node20",
  format: "esm",
  loader: { ".sh": "text", ".c": "text", ".lua": "text", ".css": "text", ".txt": "text" },
  outdir: "dist",
  logLevel: "warning",
} satisfies BuildOptions;

/**
 * KubeConfig imports client-node's generated API classes and node-fetch, for `makeApiClient` and `applyToFetchOptions`.
 * Muster calls neither. They would be a third of the code that each command loads, so they are left empty.
 */
const withoutGeneratedClient: Plugin = {
  name: "without-generated-client",
  setup(build) {
    build.onResolve({ filter: /^(\.\/gen\/index\.js|node-fetch)$/ }, ({ importer }) =>
      importer.endsWith("client-node/dist/config.js") ? { path: "unused", namespace: "empty" } : undefined,
    );
    build.onLoad({ filter: /./, namespace: "empty" }, () => ({ contents: "module.exports = {};" }));
  },
};

/** The agent's files are larger than the program, and few commands need them. So they are a file of their own. */
const withoutAgentFiles: Plugin = {
  name: "without-agent-files",
  setup(build) {
    build.onResolve({ filter: /\/agent-files\.txt$/ }, () => ({
      path: "./agent-files.json",
      external: true,
    }));
  },
};

/**
 * The `muster` program includes its dependencies, because one bundle starts much faster than many files. It is CommonJS,
 * since Node 20 cannot keep the bytecode of an ES module. A module that is imported lazily is still evaluated only then.
 */
export const programOptions = {
  ...shared,
  format: "cjs",
  entryPoints: {
    program: "src/cli/main.ts",
    "sandbox-node": "src/sandbox/supervisor.ts",
    "search-thread": "src/frisbee/call/controller/execution/search-thread.ts",
  },
  outExtension: { ".js": ".cjs" },
  plugins: [withoutGeneratedClient, withoutAgentFiles],
  minifySyntax: true,
  minifyWhitespace: true,
  // Node 22 and later warn about their own punycode, which a credentials library imports.
  alias: { punycode: "punycode/punycode.js" },
  external: ["bufferutil", "utf-8-validate"],
  supported: { "dynamic-import": false },
  define: { "import.meta.url": "importMetaUrl" },
  banner: { js: '"use strict"; const importMetaUrl = require("node:url").pathToFileURL(__filename).href;' },
} satisfies BuildOptions;

/** The file that users run, which loads that bundle. */
export const starterOptions = {
  ...shared,
  entryPoints: { muster: "src/cli/start.ts" },
} satisfies BuildOptions;

/** The library imports its dependencies, so that its schemas and its user's code share one copy of zod. */
export const libraryOptions = {
  ...shared,
  entryPoints: ["src/index.ts"],
  packages: "external",
} satisfies BuildOptions;
