import { readFileSync } from "node:fs";
import { join } from "node:path";
import { calls } from "../../src/kinds/call/api/call.ts";
import { frisbeeServices } from "../../src/kinds/service/api/service.ts";
import { run } from "../../src/sandbox/commands.ts";
import { images } from "../../src/sandbox/layout.ts";
import { muster } from "../contenders.js";
import { inParallel, namespace, Rig, until } from "../rig.js";

const concurrency = 10;
const names = Array.from({ length: 30 }, (_, index) => `s${index}`);
const targets = Array(10).fill(names).flat();

/** Of this process's children that have ended, in the kernel's ticks of 10 ms. */
function childrenCpuSeconds() {
  const [user, system] = readFileSync("/proc/self/stat", "utf8").split(") ")[1].split(" ").slice(13, 15);
  return (Number(user) + Number(system)) / 100;
}

export async function call({ rounds, record }) {
  const rig = await Rig.boot();
  const operator = await muster.start(rig);
  const spec = { containers: [{ name: "main", image: images.mpi, command: ["sleep", "inf"] }] };
  for (const name of names) await rig.add(frisbeeServices, name, { spec });
  await until(
    async () =>
      (await rig.client.list(frisbeeServices, { namespace })).every(
        ({ status }) => status?.phase === "Running",
      ),
    500,
  );
  const time = async (name, cpuSeconds, work, tidy) => {
    await rig.idle();
    const [cpu, began] = [cpuSeconds(), performance.now()];
    await work();
    record("300 commands", name, (performance.now() - began) / 1000);
    await tidy?.();
    record("CPU for 300 commands", name, cpuSeconds() - cpu);
  };
  const kubectl = join(rig.status.kubectlFolder, "kubectl");
  const flags = ["--kubeconfig", rig.kubeconfig, "--cache-dir", join(rig.folder, "kubectl")];
  for (let round = 0; round < rounds; round++) {
    const viaCall = async () => {
      await rig.add(calls, `c${round}`, { spec: { services: targets, command: ["true"], concurrency } });
      const { phase, message } = (
        await rig.untilSeen(calls, `c${round}`, ({ status }) => status?.completionTime)
      ).status;
      if (phase !== "Success") throw new Error(message);
    };
    await time(muster.name, operator.cpuSeconds, viaCall, operator.settled);
    await time("kubectl", childrenCpuSeconds, () =>
      inParallel(targets.length, concurrency, (index) =>
        run(kubectl, [...flags, "exec", targets[index], "--", "true"]),
      ),
    );
  }
  await operator.stop();
}
