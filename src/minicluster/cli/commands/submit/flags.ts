import { type Command, InvalidArgumentError, Option } from "commander";
import type { Sweeper, SweepVariable } from "../../../../commands.ts";
import { dnsLabel, quantityValue, shellName } from "../../../../schema/fields.ts";
import { byteAmount, output, seconds, wholeNumber } from "../../../../terminal/options.ts";
import type { Predecessor } from "../../../api/after.ts";
import { runtimeNames } from "../../../api/runtimes.ts";
import { type Spec, stopSignals } from "../../../api/spec.ts";
import { predecessors } from "./after.ts";

/** The flags of `muster submit` that describe the job. */
export interface JobFlags {
  name?: string;
  image?: string;
  /** This is false with `--no-entrypoint`, and otherwise true. */
  entrypoint?: boolean;
  runtime?: string;
  view?: string;
  file?: string;
  script?: string;
  pre?: string;
  launcher?: boolean;
  interactive?: boolean;
  pods?: number;
  maxPods?: number;
  tasks?: number;
  tasksPerPod?: number;
  cpus?: string;
  memory?: string;
  gpus?: number;
  disk?: string;
  /** In seconds. */
  time?: number;
  signal?: Spec["termination"];
  env?: Record<string, string>;
  claim?: Record<string, string>;
  workdir?: string;
  user?: number;
  queue?: string;
  retries?: number;
  /** In seconds. */
  hold?: number;
  after?: Predecessor[];
  matrix?: SweepVariable[];
  concurrency?: number;
  dryRun?: boolean;
  replace?: boolean;
}

/** Signals by their numbers in a pod, which differ from those on a Mac. */
const linuxSignals: Record<string, string> = {
  1: "HUP",
  2: "INT",
  3: "QUIT",
  10: "USR1",
  12: "USR2",
  14: "ALRM",
  15: "TERM",
  23: "URG",
  24: "XCPU",
};

function jobName(text: string): string {
  if (dnsLabel.test(text) && /^[a-z]/.test(text)) return text;
  throw new InvalidArgumentError("It must be lower-case letters, digits and dashes, starting with a letter.");
}

function cpus(text: string): string {
  if (/^[\d.]+m?$/.test(text) && quantityValue(text) > 0) return text;
  throw new InvalidArgumentError("It must be a number of CPUs, such as 2 or 500m.");
}

function variable(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const [name = "", ...rest] = text.split("=");
  const value = rest.length > 0 ? rest.join("=") : process.env[name];
  if (!shellName.test(name))
    throw new InvalidArgumentError("It must be NAME=VALUE, or NAME for its value here.");
  if (value === undefined) throw new InvalidArgumentError(`${name} is not set here.`);
  return { ...earlier, [name]: value };
}

/** Reads Slurm's form, SIG[@SECONDS]. Every task gets the signal, so its B: and R: change nothing. */
function termination(text: string): Spec["termination"] {
  const [, word = "", time] = /^(?:[BR]{1,2}:)?(?:SIG)?(\w+)(?:@(\d+))?$/.exec(text.toUpperCase()) ?? [];
  const signal = stopSignals.find((name) => name === `SIG${linuxSignals[word] ?? word}`);
  if (signal) return { signal, graceSeconds: time === undefined ? undefined : Number(time) };
  const names = stopSignals.map((name) => name.slice(3)).join(", ");
  throw new InvalidArgumentError(`It must be one of ${names}, and may end with the seconds, as in USR1@120.`);
}

export function claim(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const [, name, path] = /^([a-z0-9][-a-z0-9.]*):(\/[^:]*)$/.exec(text) ?? [];
  if (!name || !path) throw new InvalidArgumentError("It must be CLAIM:/PATH, such as results:/data.");
  return { ...earlier, [path]: name };
}

/**
 * The values that a range such as `1..20`, or `0..10..5` with a step, stands for, or else the text itself. Leading
 * zeros keep their width.
 */
function expandRange(text: string, maximumPoints: number): string[] {
  const [, first, last, step = "1"] =
    /^(-?\d{1,15})\.\.(-?\d{1,15})(?:\.\.([1-9]\d{0,14}))?$/.exec(text) ?? [];
  if (!first || !last) return [text];
  const length = Math.floor((Number(last) - Number(first)) / Number(step)) + 1;
  if (length < 1) throw new InvalidArgumentError(`The range ${text} must count upwards.`);
  if (length > maximumPoints) throw new InvalidArgumentError(`A sweep has at most ${maximumPoints} jobs.`);
  const width = first.startsWith("0") ? first.length : 0;
  return Array.from({ length }, (_, at) => String(Number(first) + at * Number(step)).padStart(width, "0"));
}

function matrixVariable(maximumPoints: number, text: string, earlier: SweepVariable[] = []): SweepVariable[] {
  const [, name = "", list = ""] = /^([^=]*)=(.*)$/s.exec(text) ?? [];
  const values = list.split(",").flatMap((value) => expandRange(value, maximumPoints));
  if (name && !shellName.test(name))
    throw new InvalidArgumentError(
      `${name} is not the name of a variable; use letters, digits and underscores.`,
    );
  if (name && values.every(Boolean)) return [...earlier, { name, values }];
  throw new InvalidArgumentError("It must be NAME=a,b,c or NAME=1..20, with no empty value.");
}

/** Reads `-N`, which is one number of pods, or several for a scaling study. */
function podCounts(maximumPoints: number, text: string): number[] {
  const words = text.split(",").flatMap((word) => expandRange(word, maximumPoints));
  if (!words.every((word) => /^\d+$/.test(word)))
    throw new InvalidArgumentError("It must be a whole number, or for a scaling study a list such as 1,2,4.");
  const counts = words.map(wholeNumber(1, 10_000));
  const twice = counts.find((count, place) => counts.indexOf(count) < place);
  if (twice)
    throw new InvalidArgumentError(`It has ${twice} twice; to repeat each run, add --matrix TRY=1..3.`);
  return counts;
}

/** Accepts Slurm's name for a flag too. */
function addAlias(command: Command, alias: string, flag: string): void {
  const option = command.options.find(({ long }) => long === `--${flag}`)!;
  command.addOption(
    new Option(`--${alias} <value>`).hideHelp().argParser((text) => option.parseArg!(text, undefined)),
  );
  command.on(`option:${alias}`, () =>
    command.setOptionValue(flag, command.getOptionValue(new Option(`--${alias}`).attributeName())),
  );
}

export function withJobOptions(command: Command, { maximumPoints }: Sweeper): Command {
  command
    .optionsGroup("What runs:")
    .option("--image <image>", "the container image")
    .option("--no-entrypoint", "skip the image's ENTRYPOINT, which otherwise runs first")
    .addOption(
      new Option("--runtime <name>", "what starts the tasks; plain, if not given").choices(runtimeNames),
    )
    .option("--view <image>", "copy Flux from this image, if yours has none")
    .option("--script <file>", "run this script as it is written, once for each task")
    .option("--pre <script>", "shell text or a file, run first in each pod; the tasks get what it exports")
    .option("--no-stdin", "give task 0 no standard input, and leave this command's unread")
    .option("--launcher", "run the script or program once in all; it starts its own tasks")
    .addOption(
      new Option("--interactive", "start a cluster that stays up, for --into and shell").conflicts([
        "script",
        "launcher",
      ]),
    )
    .option("-f, --file <manifest>", "start from this MiniCluster, and change what the flags say")
    .option("--into <name>", "run it as a job in that standing cluster")
    .option("-J, --name <name>", "the job's name; the program's and a random ending, if not given", jobName)
    .option("-e, --env <name[=value]>", "a variable; may be repeated", variable)
    .optionsGroup("What it gets:")
    .option(
      "-N, --pods <count>",
      "how many pods; 1, if not given; a list such as 1,2,4 makes a scaling study",
      (text) => podCounts(maximumPoints, text),
    )
    .option("--max-pods <count>", "how far `muster scale` may grow a Flux cluster", wholeNumber(1, 10_000))
    .option("--tasks <count>", "how many tasks in all; one in each pod, if not given", wholeNumber(1))
    .addOption(
      new Option("--tasks-per-pod <count>", "how many tasks in each pod")
        .argParser(wholeNumber(1, 10_000))
        .conflicts(["tasks", "ntasks"]),
    )
    .option("--cpus <count>", "CPUs for each pod", cpus)
    .option("--memory <size>", "memory for each pod, such as 4G", byteAmount)
    .option(
      "--disk <size>",
      "local disk for each pod, such as 20G; room for the upload, if not given",
      byteAmount,
    )
    .option("--gpus <count>", "NVIDIA GPUs for each pod", wholeNumber(1, 1000))
    .option("-t, --time <limit>", "a limit on the work's time: minutes, HH:MM:SS, D-HH, 90s or 2h", seconds)
    .option(
      "--signal <sig[@seconds]>",
      "what tasks get when they must stop, and their time; TERM@30, if not given",
      termination,
    )
    .option("--claim <claim:/path>", "mount a PersistentVolumeClaim; may be repeated", claim)
    .option("--workdir <path>", "the working directory")
    .option("--user <uid>", "run as this user, with no privileges", wholeNumber(1, 2 ** 31 - 1))
    .option("--queue <name>", "wait in this Kueue queue")
    .option(
      "--after <[outcome:]name>",
      "wait until that job or sweep has succeeded; failed:NAME and any:NAME also work; may be repeated",
      predecessors,
    )
    .option("--retries <count>", "how often to run it again if it fails", wholeNumber(0, 100))
    .addOption(
      new Option("--hold <time>", "if it fails, keep its pods up this long for `muster shell`")
        .argParser(seconds)
        .conflicts(["into", "rm"]),
    )
    .optionsGroup("A sweep:")
    .addOption(
      new Option(
        "--matrix <name=a,b,c>",
        "run a job for each value, or for a range such as 1..20, with that variable set; may be repeated",
      )
        .argParser((text, earlier?: SweepVariable[]) => matrixVariable(maximumPoints, text, earlier))
        .conflicts(["into", "interactive"]),
    )
    .option(
      "--concurrency <count>",
      "how many of those jobs run at once; all, or 1 in a scaling study, if not given",
      wholeNumber(1),
    )
    .optionsGroup("A manifest instead:")
    .option("--dry-run", "print the manifest, and run nothing")
    .addOption(output());
  for (const [alias, flag] of Object.entries({
    nodes: "pods",
    ntasks: "tasks",
    mem: "memory",
    "job-name": "name",
  }))
    addAlias(command, alias, flag);
  return command;
}
