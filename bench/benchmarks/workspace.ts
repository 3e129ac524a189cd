import { createHash, randomBytes } from "node:crypto";
import { mkdir, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { jobs, pods } from "../../src/kube/resources.ts";
import { miniClusters } from "../../src/minicluster/api/minicluster.ts";
import { run } from "../../src/sandbox/commands.ts";
import { images } from "../../src/sandbox/layout.ts";
import { objectNameOf, workspaceLabel } from "../../src/workspace/api/names.ts";
import { until } from "../async.ts";
import type { Settings } from "../benchmark.ts";
import { bytesSent } from "../counting-relay.ts";
import { timed } from "../machine.ts";
import { thisBuild, withOperator } from "../operators.ts";
import { BenchSandbox, namespace } from "../sandbox.ts";

const folderSize = { files: 10_000, bytes: 2 ** 30 };
const sweep = { points: 100, concurrency: 4, inputSize: { files: 100, bytes: 2 ** 25 } };
const workspaceName = "bench";

interface Input {
  path: string;
  /** A shell line that prints the digest of a pod's copy, and what it must print. */
  digestLine: string;
  digest: string;
}

/** Writes files of random bytes and of one size, a hundred in each subfolder. Their names sort as they were written. */
async function writeInput(parent: string, name: string, { files, bytes }: typeof folderSize): Promise<Input> {
  const hash = createHash("sha256");
  for (let index = 0; index < files; index++) {
    const digits = String(index).padStart(5, "0");
    const path = join(parent, name, digits.slice(0, -2), digits.slice(-2));
    const content = randomBytes(Math.ceil(bytes / files));
    hash.update(content);
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, content);
  }
  const digestLine = `cat ${name}/*/* | sha256sum`;
  return { path: join(parent, name), digestLine, digest: `${hash.digest("hex")}  -` };
}

/** Runs a job on the workspace, and resolves with the seconds that `submit` took. The job checks the files that it gets. */
async function timeSubmit(sandbox: BenchSandbox, input: Input, ...flags: string[]): Promise<number> {
  const job = ["-d", "--name", "check", "--image", images.mpi, "--workspace", workspaceName, ...flags];
  const check = `[ "$(${input.digestLine})" = "${input.digest}" ]`;
  const seconds = await timed(() => sandbox.muster("submit", ...job, "--", "sh", "-c", check));
  const { status } = await sandbox.waitFor(miniClusters, "check", (each) => each.status?.completionTime);
  if (status?.phase !== "Succeeded") throw new Error(`a job did not get the folder: ${status?.message}`);
  await sandbox.muster("delete", "check");
  return seconds;
}

/** Leaves the workspace with no pod, as a minute without callers does. */
async function putToSleep({ client }: BenchSandbox): Promise<void> {
  const job = await client.get(jobs, { namespace, name: objectNameOf(workspaceName) });
  if (job) await client.delete(jobs, job);
  const selection = { namespace, labelSelector: workspaceLabel };
  await until(async () => (await client.list(pods, selection)).length === 0, 200);
}

/** Sends a folder to a new workspace, again to that workspace, and once more when its pod has gone. */
async function measureResending(sandbox: BenchSandbox, input: Input, { record }: Settings): Promise<void> {
  const destination = [`workspace/${workspaceName}:`, "--image", images.mpi];
  const senders = {
    cp: () => timed(() => sandbox.muster("cp", input.path, ...destination)),
    submit: () => timeSubmit(sandbox, input, "--upload", input.path),
  };
  for (const [command, send] of Object.entries(senders)) {
    const measure = `a folder sent by ${command}`;
    record(measure, "Muster", await send());
    // The pod may have gone to sleep while the machine came to rest, and any command wakes it.
    await run("sync", []);
    await sandbox.muster("workspace", "ls", workspaceName);
    record(`${measure} again`, "Muster", await send());
    await putToSleep(sandbox);
    record(`${measure} again, to a workspace that sleeps`, "Muster", await send());
    if (command === "cp") await timeSubmit(sandbox, input);
    await sandbox.muster("workspace", "delete", workspaceName);
  }
}

/** Counts what the CLI sends in a whole sweep, until it has the results. Each result is the digest of that point's input. */
async function measureSweep(sandbox: BenchSandbox, input: Input, { record }: Settings): Promise<void> {
  const { points, concurrency, inputSize } = sweep;
  const results = join(dirname(input.path), "results");
  const flags = [
    ...["--rm", "--image", images.mpi, "--matrix", `I=1..${points}`, "--concurrency", String(concurrency)],
    ...["--upload", input.path, "--download", "digest-*", "--to", results],
  ];
  const program = ["sh", "-c", `${input.digestLine} >digest-$I`];
  const bytes = await bytesSent(sandbox, (kubeconfig) =>
    run(process.execPath, [
      thisBuild.program,
      "submit",
      "--kubeconfig",
      kubeconfig,
      ...flags,
      "--",
      ...program,
    ]),
  );
  for (let point = 1; point <= points; point++) {
    if ((await readFile(join(results, `digest-${point}`), "utf8")).trim() !== input.digest)
      throw new Error(`point ${point} of the sweep did not get the input`);
  }
  await rm(results, { recursive: true });
  record(`bytes sent for a sweep of ${points} points`, "Muster", bytes / inputSize.bytes);
}

/** Measures what a workspace saves: the time to send a folder that it already has, and the bytes for a sweep's input. */
export async function workspace(settings: Settings): Promise<void> {
  const sandbox = await BenchSandbox.boot();
  const parent = await mkdtemp(join(tmpdir(), "muster-bench-"));
  await withOperator(sandbox, thisBuild, async () => {
    const folder = await writeInput(parent, "data", folderSize);
    const input = await writeInput(parent, "input", sweep.inputSize);
    for (let round = 0; round < settings.rounds; round++) {
      await measureResending(sandbox, folder, settings);
      await measureSweep(sandbox, input, settings);
      await sandbox.cleanUp();
    }
  }).finally(() => rm(parent, { recursive: true }));
}
