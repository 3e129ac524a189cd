// Runs a TypeScript file of this project: node scripts/run.js FILE [ARGUMENT...]
// Node 20 cannot load TypeScript, or the shell scripts that the source imports as text, so the file is bundled first.
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";

// The file's own arguments move up to where it expects them.
const entryPoints = process.argv.splice(2, 1);
const outfile = resolve("node_modules/.cache/run", `${entryPoints[0]}.mjs`);
await build({
  entryPoints,
  outfile,
  bundle: true,
  packages: "external",
  platform: "node",
  format: "esm",
  loader: { ".sh": "text", ".c": "text", ".lua": "text", ".txt": "text" },
});
await import(pathToFileURL(outfile).href);
