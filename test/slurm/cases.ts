// A case is a job script in test/slurm/scripts. It is copied as job.sh (or job.pl) to an empty folder, and submitted
// from there. Comments in the script say what else the case needs:
//
//   # Submit: COLOUR=red sbatch --nodes=2 job.sh first 'and second'
//   # File data/in.txt: "one\ntwo\n"
//
// The first gives the caller's variables and the command line, which is otherwise `sbatch job.sh`. It has a shell's
// quoting but no expansion, and may end in `< FILE`. The second gives an input file's content as a JSON string.
import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join, parse } from "node:path";
import { split } from "shlex";

// These are relative to the project's root, because a bundled script does not know where its source is.
const scriptsFolder = "test/slurm/scripts";
const answersFolder = "test/slurm/answers";

export interface Case {
  name: string;
  /** What the folder holds when the job is submitted, by path. The script is one of these. */
  files: Record<string, string>;
  /** The caller's variables. */
  variables: Record<string, string>;
  /** The words after `sbatch`. The caller puts `--wait` and its other options before them. */
  args: string[];
  /** The standard input of `sbatch`. */
  input?: string;
  /** The file that holds real Slurm's answer. */
  answerFile: string;
}

function readCase(file: string): Case {
  const { name, ext } = parse(file);
  const script = readFileSync(join(scriptsFolder, file), "utf8");
  const files = { [`job${ext}`]: script };
  for (const [, path = "", content = ""] of script.matchAll(/^# File (\S+): (.*)$/gm))
    files[path] = JSON.parse(content) as string;

  const words = split(/^# Submit: (.*)$/m.exec(script)?.[1] ?? `sbatch job${ext}`);
  const start = words.indexOf("sbatch");
  if (start < 0) throw new Error(`The Submit line of ${file} does not run sbatch.`);
  const variables = Object.fromEntries(
    words.slice(0, start).map((word) => word.split(/=(.*)/, 2) as [string, string]),
  );
  const [, inputFile] = words.at(-2) === "<" ? words.splice(-2) : [];
  const input = inputFile && files[inputFile];
  const answerFile = join(answersFolder, `${name}.txt`);
  return { name, files, variables, args: words.slice(start + 1), input, answerFile };
}

export function listCases(): Case[] {
  return readdirSync(scriptsFolder)
    .filter((file) => /\.(sh|pl)$/.test(file))
    .sort()
    .map(readCase);
}

/** Fills the folder from which a case is submitted. */
export function prepareFolder({ files }: Case, folder: string): void {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
}

export interface FinishedJob {
  folder: string;
  /** Every whole number equal to this is taken for the id, so it must be too large to occur by chance. */
  jobId: string;
  /** The exit code of `sbatch --wait`. */
  code: number;
}

/** The text to compare with a case's answer file: the exit code, and each file that the job made or changed. */
export function answerOf({ files }: Case, { folder, jobId, code }: FinishedJob): string {
  const hideId = (text: string) => text.replace(new RegExp(`(?<!\\d)${jobId}(?!\\d)`, "g"), "JOBID");
  const sections = readdirSync(folder, { recursive: true, encoding: "utf8" })
    .filter((path) => statSync(join(folder, path)).isFile())
    .map((path) => ({ path, content: readFileSync(join(folder, path), "utf8") }))
    .filter(({ path, content }) => content !== files[path])
    .map(({ path, content }) => {
      const ending = content === "" || content.endsWith("\n") ? "" : "\n\\ No newline at the end\n";
      return hideId(`\n==> ${path} <==\n${content}${ending}`);
    });
  return `exit code ${code}\n${sections.sort().join("")}`;
}
