import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";

/** The esbuild options shared by the release bundle and the generator. */
export const bundleOptions = {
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

/** Imports a script that imports TypeScript. */
export async function importBundled(file) {
  const outfile = resolve("node_modules/.cache", file.replace(/js$/, "mjs"));
  await build({ ...bundleOptions, entryPoints: [file], outfile });
  return import(pathToFileURL(outfile));
}
