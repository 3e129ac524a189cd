import { statSync } from "node:fs";
import { homedir, hostname, userInfo } from "node:os";
import type { Command } from "commander";
import type { RunFlags, Services } from "../../../../commands.ts";
import { readText } from "../../../../manifests/sources.ts";
import { InputError } from "../../../../terminal/errors.ts";
import { print, printStderr } from "../../../../terminal/terminal.ts";
import { check, printManifest } from "../submit/draft.ts";
import { type Job, readJob } from "./job.ts";
import { draftOf, manifestOf } from "./manifest.ts";
import { readCommandLine, Settings } from "./settings.ts";

export async function sbatch(
  services: Services,
  words: string[],
  _: object,
  command: Command,
): Promise<void> {
  const { given, rest } = readCommandLine(words);
  const first = new Settings(given);
  if (first.has("help")) return command.outputHelp();
  if (first.has("version")) return print(command.parent?.version() ?? "");
  const job: Job = readJob({
    words,
    script: rest[0] === undefined && first.has("wrap") ? undefined : await readText(rest[0] ?? "-"),
    variables: process.env,
    directory: process.cwd(),
    user: userInfo().username,
    host: hostname(),
    home: homedir(),
    isFolder: (path) => !!statSync(path, { throwIfNoEntry: false })?.isDirectory(),
  });
  for (const note of job.notes) printStderr(`muster: ${note}`);
  if (!job.settings.has("dry-run")) throw new InputError("sbatch needs --dry-run");
  const flags: RunFlags = job.folder.local ? { upload: ["."], download: ["."] } : {};
  const manifest = manifestOf(job, draftOf(job), 1, services.sweeper);
  printManifest([check(services, manifest, flags, { isFinal: true, place: "sbatch" })], flags);
}
