import type { BuildOptions } from "esbuild";

/** The esbuild options that the program and the library share. */
export const bundleOptions: BuildOptions = {
  bundle: true,
  platform: "node",
  target: "node20",
  format: "esm",
  loader: { ".sh": "text", ".c": "text" },
  // Node 22 and later warn about their own punycode, which a credentials library imports.
  alias: { punycode: "punycode/punycode.js" },
  external: ["bufferutil", "utf-8-validate"],
  banner: {
    js: 'import { createRequire as __createRequire } from "node:module"; const require = __createRequire(import.meta.url);',
  },
  logLevel: "warning",
};
