import { spawn } from "node:child_process";
import { once } from "node:events";
import { pods } from "../../src/kube/resources.ts";
import { miniClusters } from "../../src/minicluster/api/minicluster.ts";
import { countLines } from "../../src/minicluster/cli/transcript.ts";
import { images } from "../../src/sandbox/layout.ts";
import type { Settings } from "../benchmark.ts";
import { fluxSpec } from "../flux-spec.ts";
import { untilMachineIsIdle } from "../machine.ts";
import { type MusterBuild, withOperator } from "../operators.ts";
import { BenchSandbox, namespace } from "../sandbox.ts";

/** Each line has 100 bytes, half of which are random digits, so that it compresses to only a third. */
const randomLines =
  "perl -e 'printf qq(temperature %.12f, pressure %.12f, energy %.12f, volume %.14f\\n), rand, rand, rand, rand for 1..500000'";

const outputs = [
  { name: "short lines", lines: 3_000_000, command: "seq 3000000" },
  { name: "long lines", lines: 500_000, command: "seq -f %099g 500000" },
  { name: "lines of random numbers", lines: 500_000, command: randomLines },
];

type Output = (typeof outputs)[number];

/** Each runtime's spec, with two pods and no command. */
const runtimes = {
  Flux: fluxSpec(2, ""),
  MPICH: { runtime: "mpich", size: 2, tasks: 2, containers: [{ image: images.mpi }] },
};

/**
 * Prints the time, and then the lines. They are made beforehand, so that making them is not timed. The pause lets the
 * reader connect.
 */
function scriptFor({ command }: Output, printTime = "date +%s%3N"): string {
  return `${command} >/tmp/lines; sleep 3; ${printTime}; cat /tmp/lines`;
}

/** Runs a program that prints a time and then the lines. Resolves with the seconds from that time to its last line. */
async function timeReader(program: string, args: string[], { lines }: Output, input = ""): Promise<number> {
  const child = spawn(program, args, { stdio: ["pipe", "pipe", "ignore"] });
  child.stdin.end(input);
  let [count, startedAt, endedAt] = [0, 0, 0];
  child.stdout.on("data", (data: Buffer) => {
    startedAt ||= Number.parseInt(data.toString("latin1", 0, 20), 10);
    count += countLines(data);
    endedAt = Date.now();
  });
  const [code] = (await once(child, "close")) as [number];
  if (code !== 0 || count !== lines + 1)
    throw new Error(`${program} printed ${count - 1} of ${lines} lines, and exited with ${code}`);
  return (endedAt - startedAt) / 1000;
}

/** The seconds that a pod takes to write the lines to its log. Nobody reads them, since the kubelet would drop some. */
async function timeBarePod(sandbox: BenchSandbox, output: Output): Promise<number> {
  const time = "date +%s%3N >>/dev/termination-log";
  const command = ["bash", "-c", `${scriptFor(output, time)}; ${time}`];
  await sandbox.create(pods, "bare", {
    restartPolicy: "Never",
    containers: [{ name: "main", image: images.mpi, command }],
  });
  const { status } = await sandbox.waitFor(pods, "bare", ({ status }) => status?.phase === "Succeeded");
  const [from, to] = (status?.containerStatuses?.[0]?.state?.terminated?.message ?? "").split("\n");
  await sandbox.cleanUp();
  return (Number(to) - Number(from)) / 1000;
}

/** The seconds until `muster run` has printed the last line of a task in a worker, which has the longest way to go. */
async function timeRun(
  sandbox: BenchSandbox,
  build: MusterBuild,
  spec: object,
  output: Output,
): Promise<number> {
  const { apiVersion, kind } = miniClusters;
  const script = `[ "\\$MUSTER_TASK" = 0 ] || { ${scriptFor(output)}; }`;
  const { containers } = spec as { containers: object[] };
  const main = { ...containers[0], command: undefined, commands: { script } };
  const metadata = { name: "output", namespace };
  const manifest = {
    apiVersion,
    kind,
    metadata,
    spec: { ...spec, containers: [main], logging: { quiet: true } },
  };
  const args = [build.program, "run", "-", "--kubeconfig", sandbox.status.kubeconfig];
  // The operator may have only just started, under CRDs that the API server is still taking in.
  await untilMachineIsIdle();
  const seconds = await timeReader(process.execPath, args, output, JSON.stringify(manifest));
  await sandbox.cleanUp();
  return seconds;
}

/** Times a flood of output from a task to the reader of `muster run`. The floor is a bare pod that writes its log. */
export async function outputRate({ rounds, builds, record }: Settings): Promise<void> {
  const sandbox = await BenchSandbox.bootWithFlux();
  for (let round = 0; round < rounds; round++)
    for (const output of outputs) {
      record(`${output.name} of a bare pod`, "floor", await timeBarePod(sandbox, output));
      for (const build of builds)
        await withOperator(sandbox, build, async () => {
          for (const [runtime, spec] of Object.entries(runtimes))
            record(
              `${output.name} under ${runtime}`,
              build.name,
              await timeRun(sandbox, build, spec, output),
            );
        });
    }
}
