// Bundles the `muster` program into dist/.
import { chmodSync, rmSync } from "node:fs";
import { build } from "esbuild";
import { bundleOptions } from "./bundle-options.ts";

rmSync("dist", { recursive: true, force: true });
await build({
  ...bundleOptions,
  entryPoints: {
    muster: "src/cli/main.ts",
    "sandbox-node": "src/sandbox/supervisor.ts",
    "search-thread": "src/kinds/call/controller/execution/search-thread.ts",
  },
  outdir: "dist",
  // Each command loads only its own chunks, so `validate` never pays for the Kubernetes client.
  splitting: true,
  minifySyntax: true,
  minifyWhitespace: true,
});
chmodSync("dist/muster.js", 0o755);
