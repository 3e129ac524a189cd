// Builds the agent, and bundles the `muster` program into dist/ with it and with the licences of all that both include.
import { chmodSync, rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";
import { buildAgent } from "./agent/build.ts";
import { programOptions } from "./bundle-options.ts";
import { thirdPartyLicenses } from "./third-party-licenses.ts";

const agentLicences = await buildAgent().catch((error: Error) => {
  console.error(error.message);
  process.exit(1);
});
rmSync("dist", { recursive: true, force: true });
const { metafile } = await build({ ...programOptions, metafile: true });
chmodSync("dist/muster.js", 0o755);
writeFileSync("dist/THIRD-PARTY-LICENSES.txt", thirdPartyLicenses(metafile, agentLicences));
