import { readFileSync } from "node:fs";
import { join } from "node:path";
import { calls } from "../../src/frisbee/call/api/call.ts";
import { frisbeeServices } from "../../src/frisbee/service/api/service.ts";
import { run } from "../../src/sandbox/commands.ts";
import { images } from "../../src/sandbox/layout.ts";
import { inParallel, secondsTaken, until } from "../async.ts";
import type { Settings } from "../benchmark.ts";
import { untilMachineIsIdle } from "../machine.ts";
import { thisBuild, withOperator } from "../operators.ts";
import { BenchSandbox, namespace } from "../sandbox.ts";

const concurrency = 10;
const serviceNames = Array.from({ length: 30 }, (_, index) => `s${index}`);
const targets = Array.from({ length: 10 }, () => serviceNames).flat();

/** The CPU time of this process's children that have ended. The kernel counts it in ticks of 10 ms. */
function childrenCpuSeconds(): number {
  const [user, system] = readFileSync("/proc/self/stat", "utf8")
    .replace(/^.*\) /, "")
    .split(" ")
    .slice(13, 15);
  return (Number(user) + Number(system)) / 100;
}

async function startServices(sandbox: BenchSandbox): Promise<void> {
  const spec = { containers: [{ name: "main", image: images.mpi, command: ["sleep", "inf"] }] };
  for (const name of serviceNames) await sandbox.create(frisbeeServices, name, spec);
  await until(async () => {
    const services = await sandbox.client.list(frisbeeServices, { namespace });
    return services.every(({ status }) => status?.phase === "Running");
  }, 500);
}

async function runWithCall(sandbox: BenchSandbox, name: string): Promise<void> {
  await sandbox.create(calls, name, { services: targets, command: ["true"], concurrency });
  const { status } = await sandbox.waitFor(calls, name, ({ status }) => status?.completionTime);
  if (status?.phase !== "Success") throw new Error(status?.message);
}

function runWithKubectl({ status, folder, accountKubeconfig }: BenchSandbox): Promise<void> {
  const kubectl = join(status.kubectlFolder, "kubectl");
  const flags = ["--kubeconfig", accountKubeconfig, "--cache-dir", join(folder, "kubectl")];
  return inParallel(targets, concurrency, (pod) => run(kubectl, [...flags, "exec", pod, "--", "true"]));
}

/** Runs 300 commands in 30 pods, as one Call and as 300 `kubectl exec` processes. */
export async function call({ rounds, builds, record }: Settings): Promise<void> {
  const sandbox = await BenchSandbox.boot();
  await withOperator(sandbox, thisBuild, () => startServices(sandbox));
  for (let round = 0; round < rounds; round++) {
    for (const [index, build] of builds.entries()) {
      await withOperator(sandbox, build, async (operator) => {
        await operator.untilSettled();
        await untilMachineIsIdle();
        const cpuBefore = operator.cpuSeconds();
        record(
          "300 commands",
          build.name,
          await secondsTaken(() => runWithCall(sandbox, `c${round}-${index}`)),
        );
        await operator.untilSettled();
        record("CPU for 300 commands", build.name, operator.cpuSeconds() - cpuBefore);
      });
    }
    await untilMachineIsIdle();
    const cpuBefore = childrenCpuSeconds();
    record("300 commands", "kubectl", await secondsTaken(() => runWithKubectl(sandbox)));
    record("CPU for 300 commands", "kubectl", childrenCpuSeconds() - cpuBefore);
  }
}
