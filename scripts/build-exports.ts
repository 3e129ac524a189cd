// Adds to dist/ what only the package's users need: the library, its types, and JSON Schemas for editors.
import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { build } from "esbuild";
import { libraryOptions } from "./bundle-options.ts";
import { schemas } from "./editor-schemas.ts";

await build(libraryOptions);
execFileSync(process.execPath, ["node_modules/typescript/bin/tsc", "--project", "tsconfig.exports.json"], {
  stdio: "inherit",
});
mkdirSync("dist/schemas", { recursive: true });
for (const [name, schema] of Object.entries(schemas))
  writeFileSync(`dist/schemas/${name}.json`, JSON.stringify(schema));
