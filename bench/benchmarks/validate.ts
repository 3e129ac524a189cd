import { execFileSync } from "node:child_process";
import type { Settings } from "../benchmark.ts";
import { takeDownSandbox } from "../sandbox.ts";

/** Times `muster validate` on one file. The floor is a Node that does nothing. */
export async function validate({ rounds, builds, record }: Settings): Promise<void> {
  // A sandbox left by an earlier benchmark would compete for the CPU.
  await takeDownSandbox();
  const commands = [
    { name: "floor", args: ["-e", "0"] },
    ...builds.map(({ name, program }) => ({ name, args: [program, "validate", "examples/hello-flux.yaml"] })),
  ];
  for (let round = 0; round < rounds * 4; round++) {
    for (const { name, args } of commands) {
      const startedAt = performance.now();
      execFileSync(process.execPath, args, { stdio: "ignore" });
      record("validate", name, performance.now() - startedAt);
    }
  }
}
