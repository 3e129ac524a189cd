import type { RunFlags, Services } from "../../../../commands.ts";
import { awaitAll } from "../../../../controller/await-all.ts";
import { pause } from "../../../../kube/backoff.ts";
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
import { JobReader } from "../../flux-jobs/reader.ts";
import { FluxSession } from "../../flux-jobs/session.ts";
import { type JobRequest, removeInput, submitJob } from "../../flux-jobs/submit.ts";
import { listRunningRanks, missingIndexes } from "../../ranks.ts";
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

function requestFor(work: Work, flags: Flags): JobRequest {
  // With only --tasks, Flux chooses the pods. The amounts for a pod can then be shared out only among one task.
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

/** Waits for the pods that are still starting, since Flux may give the job any pod, and each needs the files. */
async function awaitAllRanks({ client, cluster }: FluxSession, signal: AbortSignal): Promise<Rank[]> {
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
  session: FluxSession,
  upload: Upload,
  { workdir }: Flags,
  signal: AbortSignal,
): Promise<void> {
  const ranks = await awaitAllRanks(session, signal);
  if (!workdir && (await session.run(["flux", "jobs", "-c", "1", "-no", "{id}"])).trim())
    printStderr(
      "muster: warning: other jobs are active in this folder, and get these files too; --workdir gives a job its own",
    );
  await putInPods(session.client, ranks, {
    upload,
    folder: workdir ?? ".",
    signal,
  });
}

async function inputFor(
  session: FluxSession,
  input: StandardInput | undefined,
  signal: AbortSignal,
): Promise<JobRequest["input"]> {
  if (input?.kind !== "file") return input && "unreadable";
  return { path: await placeInput(session, await awaitAllRanks(session, signal), input, signal) };
}

/** Notes what the patterns match before the job starts, since earlier jobs have worked in the same folder. */
async function noteFiles(
  { client, cluster }: FluxSession,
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
  { client, cluster }: FluxSession,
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

async function leave(services: Services, session: FluxSession, id: string, flags: Flags): Promise<void> {
  const { name, namespace } = session.cluster.metadata;
  if (flags.rm) return session.run(["flux", "cancel", id]).then(() => printStderr(`job ${id} cancelled`));
  const where = services.connectionWords(session.client, namespace, flags);
  const hints = [
    `status ${name}${where}`,
    `logs -f ${name} --job ${id}${where}`,
    `delete ${name} --job ${id}${where}`,
  ];
  printStderr(`job ${id} is left running:${hints.map((command) => `\n  muster ${command}`).join("")}`);
}

/** Runs one job in a standing Flux cluster, as `run` does a MiniCluster. */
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
  const session = await FluxSession.open(client, cluster);
  const show = progressPrinter(Date.now());
  const interrupted = interruptSignal();
  const signal = AbortSignal.any([
    interrupted,
    ...(flags.timeout ? [AbortSignal.timeout(flags.timeout * 1000)] : []),
  ]);
  try {
    if (upload) await uploadFor(session, upload, flags, signal);
    request.input = await inputFor(session, input, signal);
    const selection = await noteFiles(session, flags, signal);
    const submitted = submitJob(session, request).then((id) => {
      printStderr(`job ${id} submitted to ${cluster.metadata.name}`);
      if (flags.detach) print(id);
      return id;
    });
    const printer = new Printer();
    const reader = new JobReader(session, submitted, { ...flags, follow: true, printer, signal });
    const [id, result] = await awaitAll([submitted, flags.detach ? undefined : reader.read()]);
    await unlessInterrupted(printer.flush());
    if (result) await removeInput(session, request);
    if (!result) await leave(services, session, id, flags);
    const isWhole = !!result && (await download(session, request.name, flags, selection));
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
