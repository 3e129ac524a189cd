import { statSync } from "node:fs";
import { homedir, hostname, userInfo } from "node:os";
import { sep } from "node:path";
import type { Command } from "commander";
import { quote } from "shlex";
import type { RunFlags, Services } from "../../../../commands.ts";
import type { LoadedObject } from "../../../../manifests/load.ts";
import { readText } from "../../../../manifests/sources.ts";
import { InputError } from "../../../../terminal/errors.ts";
import { counted } from "../../../../terminal/meter.ts";
import { print, printStderr } from "../../../../terminal/terminal.ts";
import type { MiniCluster } from "../../../api/minicluster.ts";
import { merge } from "../../../plan/merge.ts";
import { withDisk } from "../submit/disk.ts";
import { check, findDemands, printManifest } from "../submit/draft.ts";
import { type Draft, withMain } from "../submit/manifest.ts";
import { withDemands } from "../submit/namespace.ts";
import { capacityNotes } from "./capacity.ts";
import { findDependencies } from "./dependency.ts";
import { reserveIds } from "./ids.ts";
import { type Job, readJob, type Submission } from "./job.ts";
import { draftOf, manifestOf, submittedAs } from "./manifest.ts";
import { commandLineOf } from "./record.ts";
import { readCommandLine, Settings } from "./settings.ts";
import { waitFor } from "./wait.ts";

type Flags = RunFlags & { dryRun: boolean };

/** A container may run as a user that has no name. */
function userName(): string {
  try {
    return userInfo().username;
  } catch {
    return process.env.USER ?? "user";
  }
}

function isFolder(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch {
    return false;
  }
}

async function readSubmission(
  words: string[],
  file: string | undefined,
  isWrapped: boolean,
): Promise<Submission> {
  if (file === undefined && !isWrapped && process.stdin.isTTY)
    throw new InputError("name a script, or give one on standard input or with --wrap");
  return {
    words,
    script: file === undefined && isWrapped ? undefined : await readText(file ?? "-"),
    variables: process.env,
    directory: process.cwd(),
    user: userName(),
    host: hostname(),
    home: homedir(),
    isFolder,
  };
}

/** The flags that `run` would need for this job. */
function flagsOf({ settings, folder: { local }, caller }: Job): Flags {
  if (settings.has("kubeconfig") || settings.has("context"))
    settings.refuse("sandbox", "cannot be used with --kubeconfig or --context");
  const to = local === caller.directory ? undefined : local;
  return {
    namespace: settings.text("namespace"),
    kubeconfig: settings.text("kubeconfig"),
    context: settings.text("context"),
    sandbox: settings.has("sandbox"),
    workspace: settings.text("workspace"),
    dryRun: settings.has("dry-run"),
    ...(local && {
      upload: [to ? `${to}${sep}.` : "."],
      download: ["."],
      to,
      overwrite: settings.has("overwrite"),
    }),
  };
}

/** With `--quiet`, only warnings are printed. */
function tell({ settings }: Job, notes: string[]): void {
  for (const note of notes)
    if (!settings.has("quiet") || note.startsWith("warning")) printStderr(`muster: ${note}`);
}

/** The job's MiniCluster, with what its namespace demands and with room for its upload. */
async function fittedDraft(services: Services, job: Job, flags: Flags): Promise<Draft> {
  let draft = draftOf(job);
  const parsed = check(services, draft, flags, { isFinal: false }).checked?.parsed as MiniCluster;
  const demands = await findDemands(services, parsed, flags);
  if (demands) draft = withDemands(draft, parsed, demands, { hasWorkspace: !!flags.upload, isSbatch: true });
  // A quota may admit only pods that state both a request and a limit, which these two options would leave out.
  if (demands?.ceilings.cpu && job.settings.has("oversubscribe"))
    draft = withMain(draft, { resources: { requests: { cpu: "1m" } } });
  else if (demands?.ceilings.cpu && job.settings.has("exclusive"))
    draft = withMain(draft, { resources: { limits: { cpu: String(job.layout.cpus) } } });
  if (!flags.upload) return draft;
  return withDisk(draft, parsed, { paths: flags.upload, isStaged: true, flag: "--tmp" }, demands?.disk);
}

function describeJob({ layout: { pods, cpus, gpus }, array }: Job): string {
  const each = [counted(cpus, "CPU"), ...(gpus ? [counted(gpus, "GPU")] : [])].join(" and ");
  return `${array ? `${counted(array.indexes.length, "job")} of ` : ""}${counted(pods, "pod")} with ${each}${pods > 1 ? " each" : ""}`;
}

function nextStep(id: number, { download, to }: Flags): string {
  return download
    ? `\`muster fetch ${id}${to ? ` --to ${quote(to)}` : ""}\` waits for the job and brings its files; \`status\` and \`logs\` take the id too`
    : `\`muster logs -f ${id}\` shows the job's output`;
}

async function submitJob(services: Services, job: Job, fitted: Draft, flags: Flags): Promise<void> {
  const { settings } = job;
  const { client, namespace } = services.connect(flags);
  const after = await findDependencies(
    client,
    { namespace, submittedAs: submittedAs(job) },
    job.dependencies,
  );
  const draft = after.length > 0 ? merge(fitted, { spec: { after } }) : fitted;
  const checked = (id: number, isFinal: boolean): LoadedObject =>
    check(services, manifestOf(job, draft, id, services.sweeper), flags, { isFinal });
  const trial = checked(1, false);
  if (!settings.has("oversubscribe")) tell(job, await capacityNotes(client, job.layout));
  if (settings.has("test-only")) {
    const metadata = { ...trial.object.metadata, namespace, name: `${draft.metadata.name}-test` };
    await client.create(trial.checked!.resource, { ...trial.object, metadata }, { dryRun: "All" });
    return tell(job, [`the cluster accepts the job, which has ${describeJob(job)}; nothing was submitted`]);
  }
  const id = await reserveIds(client, namespace, job.array?.indexes.length ?? 1);
  const target = await services.startWork(checked(id, true), flags, settings.has("wait"));
  if (!target) return;
  if (settings.has("parsable")) print(String(id));
  else if (!settings.has("quiet")) print(`Submitted batch job ${id}`);
  if (settings.has("hold")) tell(job, [`the job is held until \`muster resume ${id}\``]);
  if (settings.has("wait"))
    return waitFor(services, target, job, {
      download: flags.download && { to: flags.to, overwrite: flags.overwrite },
      where: services.connectionWords(client, namespace, flags),
    });
  if (!settings.has("parsable")) tell(job, [nextStep(id, flags)]);
}

export async function sbatch(
  services: Services,
  words: string[],
  _: object,
  command: Command,
): Promise<void> {
  const { given, rest } = readCommandLine(words);
  const commandLine = new Settings(given);
  if (commandLine.has("help")) return command.outputHelp();
  if (commandLine.has("version")) return print(command.parent?.version() ?? "");
  const job = readJob(await readSubmission(words, rest[0], commandLine.has("wrap")));
  const flags = { ...flagsOf(job), commandLine: commandLineOf(job, words) };
  tell(job, job.notes);
  const draft = await fittedDraft(services, job, flags);
  if (!flags.dryRun) return submitJob(services, job, draft, flags);
  if (job.dependencies.length > 0)
    tell(job, ["warning: a dry run looks up no job, so the manifest lacks `after` for --dependency"]);
  printManifest(
    [check(services, manifestOf(job, draft, 1, services.sweeper), flags, { isFinal: true })],
    flags,
  );
}
