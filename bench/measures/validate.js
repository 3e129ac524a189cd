import { execFileSync } from "node:child_process";
import { muster } from "../contenders.js";
import { takeDown } from "../rig.js";

export async function validate({ rounds, record }) {
  await takeDown();
  const commands = {
    floor: ["-e", "0"],
    [muster.name]: ["dist/muster.js", "validate", "examples/hello-flux.yaml"],
  };
  for (let round = 0; round < rounds * 4; round++) {
    for (const [name, args] of Object.entries(commands)) {
      const began = performance.now();
      execFileSync(process.execPath, args, { stdio: "ignore" });
      record("validate", name, performance.now() - began);
    }
  }
}
