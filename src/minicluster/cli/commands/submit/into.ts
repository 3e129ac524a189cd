import type { RunFlags, Services } from "../../../../commands.ts";
import { pause } from "../../../../kube/backoff.ts";
import type { StandingJob } from "../../../../protocol/standing.ts";
import { quantityValue } from "../../../../schema/fields.ts";
import { InputError } from "../../../../terminal/errors.ts";
import { interruptSignal, unlessInterrupted } from "../../../../terminal/interrupt.ts";
import { someOf } from "../../../../terminal/names.ts";
import { Printer } from "../../../../terminal/printer.ts";
import { progressPrinter } from "../../../../terminal/progress.ts";
import type { StandardInput } from "../../../../terminal/standard-input.ts";
import { print, printStderr } from "../../../../terminal/terminal.ts";
import { findUpload, type Upload } from "../../../../transfer/pack.ts";
import { prepareFolder } from "../../../../workspace/cli/flags.ts";
import { miniClusters } from "../../../api/minicluster.ts";
import { nameRanks, type Rank } from "../../../controller/status/ranks.ts";
import { noteEarlierFiles, type Selection } from "../../files/collect.ts";
import { gather } from "../../files/gather.ts";
import { putInPods } from "../../files/upload.ts";
import { findRunningRank, listRunningRanks, missingIndexes } from "../../ranks.ts";
import type { JobQueue } from "../../standing/job-queue.ts";
import { openJobQueue } from "../../standing/open.ts";
import type { JobFlags } from "./flags.ts";
import { findInputInto, placeInput } from "./input.ts";
import { nameFor, type Work } from "./manifest.ts";

type Flags = JobFlags & RunFlags;

/** The flags that describe pods, which a standing cluster has already. */
const podFlags =
  "image runtime view file pre signal launcher interactive maxPods memory disk claim user queue retries dryRun replace keep after workspace workspaceSize workspaceClass checkpoint";

function checkFlags({ args, script }: Work, flags: Flags): void {
  const refused = podFlags.split(" ").find((flag) => flags[flag as keyof Flags] !== undefined);
  if (refused)
    throw new InputError(
      `--${refused.replace(/[A-Z]/, (letter) => `-${letter.toLowerCase()}`)} cannot be used with --into`,
    );
  if (flags.entrypoint === false) throw new InputError("--no-entrypoint cannot be used with --into");
  if (args.length === 0 && script === undefined)
    throw new InputError("name the program after --, or a script with --script");
  if (flags.detach && flags.download)
    throw new InputError("with --into and --detach, take the results with `muster cp`");
}

function requestFor(work: Work, flags: Flags): StandingJob {
  // With only --tasks, the cluster chooses the pods. The amounts for a pod can then be shared out only among one task.
  const pods = flags.pods ?? (flags.tasks && !(flags.cpus ?? flags.gpus) ? 0 : 1);
  const tasks = flags.tasks ?? pods;
  const perTask = (flag: string, amount: number | undefined): number | undefined => {
    if (amount === undefined || Number.isInteger((amount * pods) / tasks))
      return amount && (amount * pods) / tasks;
    throw new InputError(`with --into, ${flag} must give each task a whole number`);
  };
  return {
    ...work,
    name: flags.name ?? nameFor(work, flags),
    environment: flags.env ?? {},
    pods,
    tasks,
    cpusPerTask: perTask("--cpus", flags.cpus === undefined ? undefined : quantityValue(flags.cpus)),
    gpusPerTask: perTask("--gpus", flags.gpus),
    seconds: flags.time,
    workingDir: flags.workdir,
  };
}

/** Waits for the pods that are still starting, since the job may be given any pod, and each needs the files. */
async function awaitAllRanks({ client, cluster }: JobQueue, signal: AbortSignal): Promise<Rank[]> {
  for (let tries = 0; ; tries++) {
    const latest = (await client.get(miniClusters, cluster.metadata)) ?? cluster;
    const ranks = await listRunningRanks(client, latest);
    const missing = missingIndexes(latest, ranks);
    if (missing.length === 0) return ranks;
    if (tries === 0)
      printStderr(`muster: waiting for ${nameRanks(missing)} to join, since every pod needs the files`);
    await pause(500, signal);
    if (signal.aborted) throw new Error(`no job was submitted, since ${nameRanks(missing)} had not joined`);
  }
}

async function uploadFor(
  queue: JobQueue,
  upload: Upload,
  { workdir }: Flags,
  signal: AbortSignal,
): Promise<void> {
  const ranks = await awaitAllRanks(queue, signal);
  if (!workdir && (await queue.hasActiveJobs()))
    printStderr(
      "muster: warning: other jobs are active in this folder, and get these files too; --workdir gives a job its own",
    );
  await putInPods(queue.client, ranks, {
    upload,
    folder: workdir ?? ".",
    signal,
  });
}

async function inputFor(
  queue: JobQueue,
  input: StandardInput | undefined,
  signal: AbortSignal,
): Promise<StandingJob["input"]> {
  if (input?.kind !== "file") return input && "unreadable";
  const ranks = queue.needsInputEverywhere
    ? await awaitAllRanks(queue, signal)
    : [await findRunningRank(queue.client, queue.cluster, 0)];
  return { path: await placeInput(queue, ranks, input, signal) };
}

/** Notes what the patterns match before the job starts, since earlier jobs have worked in the same folder. */
async function noteFiles(
  { client, cluster }: JobQueue,
  { workdir: from, download: patterns }: Flags,
  signal: AbortSignal,
): Promise<Selection | undefined> {
  if (!patterns) return undefined;
  const selection = { from, patterns, signal };
  const ranks = await listRunningRanks(client, cluster);
  return { ...selection, earlierFiles: await noteEarlierFiles(client, ranks, selection) };
}

/** Downloads a job's results. Resolves with whether all that was asked for has arrived. */
async function download(
  { client, cluster }: JobQueue,
  name: string,
  { to = ".", overwrite }: Flags,
  selection: Selection | undefined,
): Promise<boolean> {
  if (!selection) return true;
  const ranks = await listRunningRanks(client, cluster);
  const { unmatched, gone, hasFailed } = await gather(client, ranks, { ...selection, name, to, overwrite });
  if (unmatched.length > 0) printStderr(`muster: no result matches ${someOf(unmatched)}`);
  if (gone.length > 0) printStderr("muster: a pod ended during the download, and its files are lost");
  return unmatched.length + gone.length === 0 && !hasFailed;
}

async function leave(services: Services, queue: JobQueue, id: string, flags: Flags): Promise<void> {
  const { name, namespace } = queue.cluster.metadata;
  if (flags.rm) return queue.cancel(id).then(() => printStderr(`job ${id} cancelled`));
  const where = services.connectionWords(queue.client, namespace, flags);
  const hints = [
    `status ${name}${where}`,
    `logs -f ${name} --job ${id}${where}`,
    `delete ${name} --job ${id}${where}`,
  ];
  printStderr(`job ${id} is left running:${hints.map((command) => `\n  muster ${command}`).join("")}`);
}

/** Runs one job in a standing cluster, as `run` does a MiniCluster. */
export async function submitInto(
  services: Services,
  target: string,
  work: Work,
  flags: Flags,
): Promise<void> {
  checkFlags(work, flags);
  const request = requestFor(work, flags);
  const upload = flags.upload && (await findUpload(flags.upload, { overwrite: flags.overwrite }));
  const input = await findInputInto(flags);
  if (flags.download) await prepareFolder(flags.to);
  const { client, object: cluster } = await services.find(miniClusters, target, flags);
  const queue = await openJobQueue(client, cluster);
  const show = progressPrinter(Date.now());
  const interrupted = interruptSignal();
  const signal = AbortSignal.any([
    interrupted,
    ...(flags.timeout ? [AbortSignal.timeout(flags.timeout * 1000)] : []),
  ]);
  try {
    if (upload) await uploadFor(queue, upload, flags, signal);
    request.input = await inputFor(queue, input, signal);
    const selection = await noteFiles(queue, flags, signal);
    let id = "";
    const takeId = (given: string): void => {
      id = given;
      printStderr(`job ${id} submitted to ${cluster.metadata.name}`);
      if (flags.detach) print(id);
    };
    const printer = new Printer();
    const result = await queue.submit(
      request,
      takeId,
      flags.detach ? undefined : { ...flags, follow: true, printer, signal },
    );
    await unlessInterrupted(printer.flush());
    if (!result) await leave(services, queue, id, flags);
    const isWhole = !!result && (await download(queue, request.name, flags, selection));
    if (result)
      show({
        metadata: { name: id },
        status: { phase: result.exitCode ? "Failed" : "Succeeded", message: result.message },
      });
    process.exitCode = flags.detach ? 0 : result?.exitCode || Number(!isWhole);
  } catch (error) {
    if (!interrupted.aborted) throw error;
  }
  if (interrupted.aborted) process.exitCode = interrupted.reason as number;
}
