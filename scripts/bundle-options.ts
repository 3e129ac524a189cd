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

/** The `muster` program includes its dependencies, because one bundle starts much faster than many files. */
export const programOptions = {
  ...shared,
  entryPoints: {
    muster: "src/cli/main.ts",
    "sandbox-node": "src/sandbox/supervisor.ts",
    "search-thread": "src/frisbee/call/controller/execution/search-thread.ts",
  },
  // Each command loads only its own chunks, so `validate` never pays for the Kubernetes client.
  splitting: true,
  plugins: [withoutGeneratedClient],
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
