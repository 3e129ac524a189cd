// Builds the agent, and bundles the `muster` program into dist/ with it and with the licences of all that both include.

import { chmodSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { setFlagsFromString } from "node:v8";
import { build } from "esbuild";
import { codeCacheOf, compileBundle } from "../src/cli/code-cache.ts";
import { buildAgent } from "./agent/build.ts";
import { programOptions, starterOptions } from "./bundle-options.ts";
import { thirdPartyLicenses } from "./third-party-licenses.ts";

const agentLicences = await buildAgent().catch((error: Error) => {
  console.error(error.message);
  process.exit(1);
});
rmSync("dist", { recursive: true, force: true });
const { metafile } = await build({ ...programOptions, metafile: true });
writeFileSync("dist/agent-files.json", JSON.stringify(readFileSync("build/agent-files.txt", "utf8")));
await build(starterOptions);
chmodSync("dist/muster.js", 0o755);
writeFileSync("dist/THIRD-PARTY-LICENSES.txt", thirdPartyLicenses(metafile, agentLicences));

// V8 compiles a function only when it is first called, and refuses bytecode that was saved under other flags than its own.
const bundle = "dist/program.cjs";
setFlagsFromString("--no-lazy");
const script = compileBundle(bundle);
setFlagsFromString("--lazy");
writeFileSync(codeCacheOf(bundle), script.createCachedData());
