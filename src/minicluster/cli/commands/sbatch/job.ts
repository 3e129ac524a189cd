import { basename, resolve } from "node:path";
import type { SlurmJob } from "../../../../protocol/slurm/job.ts";
import { UsageError } from "../../../../protocol/slurm/options.ts";
import { parseCount, parseIndexes, parseSignal, parseTimeLimit } from "../../../../protocol/slurm/values.ts";
import { InputError } from "../../../../terminal/errors.ts";
import { claim } from "../submit/flags.ts";
import { type Dependency, parseDependencies } from "./dependency.ts";
import { environmentOf } from "./environment.ts";
import { type Caller, type Folder, folderOf, pathInJob, patternsOf } from "./folder.ts";
import { readHeader } from "./header.ts";
import { imageOf } from "./image.ts";
import { type Layout, layoutOf } from "./layout.ts";
import { inheritanceNotes } from "./missing-variables.ts";
import { ignored, type OptionName, refused } from "./options.ts";
import { resourcesOf, unenforcedResources } from "./resources.ts";
import { at, readCommandLine, readVariables, Settings, type Variables } from "./settings.ts";

/** Reads all that the user has asked for. It does no I/O. */

export interface Submission extends Caller {
  /** The words after `sbatch`: options, the script's file, and its arguments. */
  words: string[];
  /** The text of that file, or of standard input. It is unset with `--wrap`. */
  script?: string;
  variables: Variables;
}

export interface Job {
  settings: Settings;
  caller: Caller;
  script: string;
  args: string[];
  image: string;
  layout: Layout;
  resources?: object;
  folder: Folder;
  /** The claim to mount at each path. */
  claims: Record<string, string>;
  environment: Record<string, string>;
  timeLimitSeconds?: number;
  slurm: Omit<SlurmJob, "jobId"> & { name: string };
  array?: { text: string; indexes: number[]; concurrency?: number };
  dependencies: Dependency[];
  /** The lines to tell the user. */
  notes: string[];
}

function parseArray(text: string): Job["array"] {
  const [list = "", throttle] = text.split(/%(.*)/s);
  const indexes = parseIndexes(list);
  const concurrency = throttle === undefined ? undefined : parseCount(throttle, 0) || undefined;
  return { text: list.replace(/[[\]]/g, ""), indexes, concurrency };
}

function parseOpenMode(text: string): true | undefined {
  if (/^[at]/i.test(text)) return /^a/i.test(text) || undefined;
  throw new UsageError(`"${text}" is neither append nor truncate`);
}

function hasCome(time: string): boolean {
  return (
    /^(now(\+0+[a-z]*)?|today)$/i.test(time) ||
    (/^\d{4}-\d\d-\d\d/.test(time) && Date.parse(time) < Date.now())
  );
}

/** Throws for an option whose neglect would change the result. Returns those among them that here ask for nothing. */
function checkRefused(settings: Settings): string[] {
  const isHarmless: Partial<Record<OptionName, boolean>> = {
    begin: hasCome(settings.text("begin") ?? ""),
    container: settings.has("image"),
    nodefile: settings.has("nodes"),
  };
  const names = (Object.keys(refused) as (keyof typeof refused)[]).filter((name) => settings.has(name));
  for (const name of names) if (!isHarmless[name]) settings.refuse(name, refused[name].reason);
  return names.map((name) => `--${name}`);
}

/** The one line about all that is accepted and has no effect. */
function describeIgnored(settings: Settings, others: string[]): string[] {
  const names = settings.all.flatMap(({ name }) => (Object.hasOwn(ignored, name) ? `--${name}` : []));
  const all = [...new Set(names), ...unenforcedResources(settings), ...others];
  return all.length > 0 ? [`no effect here: ${all.join(", ")}`] : [];
}

/** The text to run. Linux heeds `#!` only in the first line, so blank lines before it are dropped. */
function scriptOf({ script }: Submission, settings: Settings, file: string | undefined): string {
  const wrapped = settings.last("wrap");
  if (wrapped && script !== undefined) settings.refuse("wrap", "cannot be used with a script");
  if (!(wrapped?.value ?? script)?.trim())
    throw new InputError(`${wrapped ? "--wrap" : (file ?? "the script")}: is empty`);
  return wrapped ? `#!/bin/sh\n${wrapped.value}\n` : script!.replace(/^\s+(?=#!)/, "");
}

function claimsOf({ all }: Settings): Record<string, string> {
  return all
    .filter(({ name }) => name === "claim")
    .reduce((claims, { value = "", place }) => at([place, "--claim"], () => claim(value, claims)), {});
}

export function readJob(submission: Submission): Job {
  const { words, variables } = submission;
  const { given, rest } = readCommandLine(words);
  const [file, ...args] = rest;
  const header = readHeader(submission.script ?? "", file ?? "<stdin>");
  const settings = new Settings([...header.given, ...readVariables(variables), ...given]);
  const script = scriptOf(submission, settings, file);
  const harmless = checkRefused(settings);
  const layout = layoutOf(settings);
  const claims = claimsOf(settings);
  const folder = folderOf(settings, submission, Object.keys(claims));
  const files = patternsOf(settings, folder, Object.keys(claims));
  const { environment, notes } = environmentOf(settings, variables);
  const array = settings.read("array", parseArray);
  const { pods, tasks = pods, tasksPerNode, cpusPerTask, cpus } = layout;
  const foreign = settings.has("ignore-pbs") ? [] : header.foreign.map((word) => `${word} lines`);
  const fileName = file && file !== "-" ? basename(file) : "sbatch";
  return {
    settings,
    caller: submission,
    script,
    args,
    layout,
    resources: resourcesOf(settings, layout),
    folder,
    claims,
    environment,
    timeLimitSeconds: settings.read("time", parseTimeLimit),
    slurm: {
      name: settings.text("job-name") ?? (settings.has("wrap") ? "wrap" : fileName),
      user: submission.user,
      submitHost: submission.host,
      script: file && file !== "-" ? pathInJob(resolve(submission.directory, file), folder) : undefined,
      chdir: folder.chdir,
      ...files.patterns,
      append: settings.read("open-mode", parseOpenMode),
      tasksPerNode,
      cpusPerTask,
      cpusPerNode: cpus === Math.ceil(tasks / pods) * (cpusPerTask ?? 1) ? undefined : cpus,
      exclusive: settings.has("exclusive") || undefined,
      array: array?.text,
      signal: settings.read("signal", parseSignal),
    },
    array,
    dependencies: settings.read("dependency", parseDependencies) ?? [],
    image: imageOf(settings, variables),
    notes: [
      ...header.warnings.map((warning) => `warning: ${warning}`),
      ...describeIgnored(settings, [...harmless, ...foreign]),
      ...layout.notes,
      ...folder.notes,
      ...files.notes,
      ...notes,
      ...inheritanceNotes(script, variables, environment),
    ],
  };
}
