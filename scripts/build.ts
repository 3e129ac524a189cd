// Bundles the `muster` program into dist/, with the licences of the libraries that it includes.
import { chmodSync, rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";
import { programOptions } from "./bundle-options.ts";
import { thirdPartyLicenses } from "./third-party-licenses.ts";

rmSync("dist", { recursive: true, force: true });
const { metafile } = await build({ ...programOptions, metafile: true });
chmodSync("dist/muster.js", 0o755);
writeFileSync("dist/THIRD-PARTY-LICENSES.txt", thirdPartyLicenses(metafile));
