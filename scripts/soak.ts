// Usage: npm run soak -- [--seed N] [--faults N]
import { spawnSync } from "node:child_process";
import { parseArgs } from "node:util";

const options = {
  seed: { type: "string", default: "1" },
  faults: { type: "string", default: "200" },
} as const;
const { seed, faults } = parseArgs({ options }).values;
if (!/^\d+ [1-9]\d*$/.test(`${seed} ${faults}`)) {
  console.error("--seed and --faults must be whole numbers");
  process.exit(2);
}
const env = { ...process.env, MUSTER_SOAK_SEED: seed, MUSTER_SOAK_FAULTS: faults };
process.exitCode =
  spawnSync("npx", ["vitest", "run", "test/long/nodes/soak.test.ts"], { env, stdio: "inherit" }).status ?? 1;
