import { spawnSync } from "node:child_process";
import { build } from "esbuild";
import { expect, it } from "vitest";
import { planOf } from "../../../../test/support/plans.ts";

// Each round nearly fills the young generation, and leaves a little less room than the last. So some round has a
// collection at each point in the making of a key.
const contents = `import { getHeapSpaceStatistics } from "node:v8";
import { certificateSecret } from "./certificate.ts";
const room = () => getHeapSpaceStatistics().find(({ space_name }) => space_name === "new_space").space_available_size;
const plan = ${JSON.stringify(planOf())};
const made = new Set();
for (let round = 0; round < 5000; round++) {
  for (let left = room(), tries = 0; left > 8000 && tries < 1000; left = room(), tries++)
    globalThis.garbage = new Array(Math.min(1000, (left - 8000) >> 4));
  globalThis.garbage = new Array(round % 1000);
  made.add(certificateSecret(plan).stringData["curve.cert"]);
}
console.log(made.size);`;

it("a garbage collection while a key is made does not freeze the process", async () => {
  const { outputFiles } = await build({
    stdin: { contents, resolveDir: import.meta.dirname },
    bundle: true,
    platform: "node",
    write: false,
  });
  const { stdout } = spawnSync(process.execPath, ["--max-semi-space-size=1"], {
    input: outputFiles[0].text,
    encoding: "utf8",
    timeout: 60_000,
    killSignal: "SIGKILL",
  });
  expect(stdout).toBe("5000\n");
}, 90_000);
