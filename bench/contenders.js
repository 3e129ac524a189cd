import { spawn } from "node:child_process";
import { once } from "node:events";
import { openSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { parse } from "yaml";
import { crds } from "../src/install/crds.ts";
import { definitions } from "../src/kube/resources.ts";
import { until } from "./rig.js";

const running = new Set();
export const killContenders = () => running.forEach((child) => child.kill("SIGKILL"));
process.on("exit", killContenders);

async function launch(rig, program, args, readyText) {
  const file = join(rig.folder, "contender.log");
  const log = openSync(file, "w");
  const child = spawn(program, args, {
    env: { ...process.env, KUBECONFIG: rig.kubeconfig },
    stdio: ["ignore", log, log],
  });
  running.add(child);
  const exited = once(child, "exit").finally(() => running.delete(child));
  await until(() => {
    const said = readFileSync(file, "utf8");
    if (child.exitCode !== null) throw new Error(`${program} ended: ${said.slice(-1000)}`);
    return said.includes(readyText);
  });
  const read = (name) => readFileSync(`/proc/${child.pid}/${name}`, "utf8");
  const cpuSeconds = () =>
    readdirSync(`/proc/${child.pid}/task`).reduce(
      (sum, task) => sum + Number.parseInt(read(`task/${task}/schedstat`), 10),
      0,
    ) / 1e9;
  return {
    cpuSeconds,
    /** The most that has been resident. */
    mebibytes: () => Number(/VmHWM:\s*(\d+)/.exec(read("status"))[1]) / 1024,
    /** Resolves once it has used next to no CPU for two seconds. */
    settled: () =>
      until(async () => {
        const before = cpuSeconds();
        await setTimeout(2000);
        return cpuSeconds() - before < 0.03;
      }),
    stop: () => Promise.all([child.kill("SIGTERM"), exited]),
  };
}

/** Each contender runs under its own CRD. */
async function useCrd(rig, { metadata, spec }) {
  const found = await rig.client.get(definitions, metadata);
  const written = await rig.client.replace(definitions, {
    metadata: { ...metadata, resourceVersion: found.metadata.resourceVersion },
    spec,
  });
  if (written.metadata.generation !== found.metadata.generation) await setTimeout(2000);
}

export const muster = {
  name: "Muster",
  prepare: (rig) => useCrd(rig, crds(["minicluster"])[0]),
  start: (rig) => launch(rig, process.execPath, ["dist/muster.js", "operator"], '"controller":"minicluster"'),
};

/** The Flux Operator, from a binary that the user has built. */
export function peer(name, program, crdFile) {
  const flags = ["--metrics-bind-address=0", "--health-probe-bind-address=0"];
  return {
    name,
    prepare: (rig) => useCrd(rig, parse(readFileSync(crdFile, "utf8"))),
    start: (rig) => launch(rig, program, flags, "Starting workers"),
  };
}
