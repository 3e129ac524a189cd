import type { Container } from "../../../../agent/container.ts";
import type { HookShell } from "../../../../agent/hooks/shell.ts";
import { quote } from "../../../../agent/hooks/words.ts";
import { type Pod, PodFailure } from "../../../../agent/pod.ts";
import {
  exists,
  isWritable,
  namesIn,
  parentOf,
  readText,
  replaceFile,
  withFile,
  writeAll,
} from "../../../../agent/system/files.ts";
import { host, orNothing } from "../../../../agent/system/host.ts";
import { Child, devNull, onSignal, runCommand } from "../../../../agent/system/processes.ts";
import { textOf } from "../../../../protocol/bytes.ts";
import { fileNames } from "../../../../protocol/settings.ts";
import { fluxFileNames, fluxSettingsOf } from "./settings.ts";

/** The end of a script that has submitted some jobs. It waits for them all, and fails if any has failed. */
const awaitJobs = [
  "flux queue idle",
  "flux jobs -a",
  "ids=$(flux jobs -a -c 0 -no {id})",
  'flux jobs -a -c 0 -no "{exception.occurred} job {id} ({name}) was ended by Flux: {exception.note}" | sed -n "s/^True //p"',
  "[[ ! $ids ]] || flux job status $ids || exit",
  "exit $failed",
];

async function batchScript({ container, settings }: Pod, shell: HookShell): Promise<string> {
  const expand = async (text: string): Promise<string> => {
    const expanded = await shell.expand(text);
    if (expanded === undefined)
      throw new PodFailure("HookFailed", "command could not be expanded; see the log");
    return expanded;
  };
  if (container.has(fileNames.script(settings.position))) return readText(settings.paths.script) ?? "";
  const command = container.readFile(fileNames.command) ?? "";
  if (settings.mode === "batchRaw") return expand(command);
  const lines = ['failed=0; trap "failed=\\$?" ERR'];
  for (const [number, line] of command.split("\n").entries()) {
    const path = `${shell.state.environment.FLUX_OUTPUT_DIR}/job-${number}`;
    if (!/^[ \t\r]*(#|$)/.test(line))
      lines.push(
        `flux submit --flags waitable --error=${quote(`${path}.err`)} --output=${quote(`${path}.out`)} ${await expand(line)}`,
      );
  }
  return [...lines, ...awaitJobs].join("\n");
}

/** Writes the batch script, before the `brokerPre` hook, which may edit it. Resolves with its path. */
export async function writeBatchFile(pod: Pod, shell: HookShell): Promise<string> {
  const script = `${(await batchScript(pod, shell)).replaceAll('\\"', '"')}\n`;
  const path = `${isWritable(shell.state.folder) ? shell.state.folder.replace(/\/$/, "") : pod.settings.paths.shared}/flux-job.batch`;
  // A script that the signal to stop ended at once would take its jobs with it. The trap lets the present command finish.
  // It must follow the opening comments, among which Flux looks for directives.
  const [comments] = /^([ \t]*(#.*)?\n)*/.exec(script)!;
  replaceFile(
    path,
    `#!/bin/bash\n${comments}trap 'exit 1' ${pod.settings.stopSignal}\n${script.slice(comments.length)}`,
    0o755,
  );
  return path;
}

/** A line's files are written in the first pod of its job. Those that the lead lacks are copied to it. */
async function gatherLineFiles({ state }: Container, folder: string): Promise<void> {
  const list = ["/bin/sh", "-c", 'cd "$0" && printf "%s\\n" job-*.out job-*.err', folder];
  const { stdout } = await runCommand(
    ["flux", "exec", "-l", "--dir=/", "-r", "all", "-x", "0", ...list],
    state,
    30,
  );
  for (const [, rank = "", name] of stdout.matchAll(/^(\d+): (job-\d+\.(?:out|err))$/gm)) {
    const path = `${folder}/${name}`;
    const file = exists(path) ? undefined : orNothing(() => host.open(path, "wct"));
    if (file === undefined) continue;
    await new Child(
      {
        args: ["flux", "exec", "--dir=/", "-r", rank, "cat", path],
        state,
        descriptors: [devNull(), file, devNull()],
      },
      false,
    ).ended;
    host.close(file);
  }
}

function printFile(path: string, descriptor: number): void {
  orNothing(() =>
    withFile(host.open(path, "r"), (file) => {
      for (let bytes; (bytes = host.read(file, 65_536))?.length; ) writeAll(descriptor, bytes);
    }),
  );
}

function printLineFiles(folder: string, isQuiet: boolean): void {
  const lines = namesIn(folder).flatMap((name) => /^job-(\d+)\.out$/.exec(name)?.[1] ?? []);
  for (const line of lines.sort((a, b) => Number(a) - Number(b))) {
    const paths = ["out", "err"].map((extension) => `${folder}/job-${line}.${extension}`);
    if (!paths.some((path) => readText(path, 1))) continue;
    if (!isQuiet) writeAll(1, `muster: the output of line ${line}:\n`);
    for (const [at, path] of paths.entries()) printFile(path, at + 1);
  }
}

function lastLinesOf(path: string): string {
  const end = orNothing(() =>
    withFile(host.open(path, "r"), (file) =>
      host.read(file, 16_384, Math.max(0, host.stat(file).size - 16_384)),
    ),
  );
  return textOf(end ?? new Uint8Array())
    .split(/(?<=\n)/)
    .slice(-20)
    .join("");
}

/** The command `flux-batch SCRIPT OPTION...` submits a batch script, waits for it, gathers its output, and exits as it did. */
export async function runBatch(container: Container, [script = "", ...options]: string[]): Promise<never> {
  const { settings, state } = container;
  // When the work is stopped, this goes on until the job has ended.
  onSignal(settings.stopSignal, () => undefined);
  const folder = isWritable(state.folder) ? "." : parentOf(script);
  const own = [
    `--output=${folder}/flux-{{id}}.out`,
    `--conf=${container.path(fluxFileNames.stoppingConfig)}`,
  ];
  const submitted = await runCommand(
    ["flux", "batch", ...own, ...options, "--flags", "waitable", script],
    state,
    600,
  );
  writeAll(2, submitted.stderr);
  if (submitted.code !== 0) host.exit(submitted.code);
  const id = submitted.stdout.replace(/\n$/, "").split("\n").at(-1)!;
  const code = await new Child({ args: ["flux", "job", "status", id], state }, false).ended;
  const logs = state.environment.FLUX_OUTPUT_DIR ?? "";
  await gatherLineFiles(container, logs);
  if (!fluxSettingsOf(settings).areLogsKept) printLineFiles(logs, !!settings.logging.quiet);
  if (code !== 0)
    writeAll(2, `muster: the batch job failed; its output ends:\n${lastLinesOf(`${folder}/flux-${id}.out`)}`);
  return host.exit(code);
}
