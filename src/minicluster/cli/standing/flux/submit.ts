import { join, quote } from "shlex";
import type { StandingJob } from "../../../../protocol/standing.ts";
import { InputError } from "../../../../terminal/errors.ts";
import type { FluxSession } from "./session.ts";

/** Linux allows 128 KiB in one argument. */
const maximumBytes = 120_000;

/** The first task in each pod removes that pod's copy of the file, which task 0 has opened by then. */
function inputLines({ input }: StandingJob): string[] {
  if (!input) return [];
  if (input === "unreadable") return ["((FLUX_TASK_RANK)) || exec 0>/dev/null"];
  const path = quote(input.path);
  return [`((FLUX_TASK_RANK)) || exec <${path} || exit`, `((FLUX_TASK_LOCAL_ID)) || rm -f ${path}`];
}

/** Removes the copies of a job's standard input from the pods in which it had no task. */
export async function removeInput(session: FluxSession, { input }: StandingJob): Promise<void> {
  if (typeof input !== "object") return;
  const words = ["flux", "exec", "--noinput", "--dir=/", "rm", "-f", input.path];
  await session.run(words, AbortSignal.timeout(10_000)).catch(() => undefined);
}

/** The shell text that each task runs. */
function taskScript(request: StandingJob): string {
  const { args, script, environment, workingDir } = request;
  const exports = Object.entries(environment).map(([name, value]) => `export ${quote(`${name}=${value}`)}`);
  const setUp = [...inputLines(request), ...exports];
  // Given a folder that is missing, Flux would run the task in another.
  if (workingDir) setUp.push(`mkdir -p -- ${quote(workingDir)} && cd -- ${quote(workingDir)} || exit`);
  if (!script) return [...setUp, `exec -- ${join(args)}`].join("\n");
  const file = '"$FLUX_JOB_TMPDIR/script.$FLUX_TASK_RANK"';
  return [
    ...setUp,
    `printf %s ${quote(script)} >${file} && chmod +x ${file} && exec ${file} ${join(args)}`,
  ].join("\n");
}

/** Submits a job to the cluster's Flux, and resolves with its id. */
export async function submitJob(session: FluxSession, request: StandingJob): Promise<string> {
  // Flux substitutes templates in arguments and variables, so it sees them only in base64.
  const encoded = Buffer.from(taskScript(request)).toString("base64");
  if (encoded.length > maximumBytes)
    throw new InputError("the script and arguments are too long; use --upload");
  const options = {
    "job-name": request.name,
    nodes: request.pods,
    ntasks: request.tasks,
    "cores-per-task": request.cpusPerTask,
    "gpus-per-task": request.gpusPerTask,
    "time-limit": request.seconds && `${request.seconds}s`,
    input: "/dev/null",
    // With this option, tasks.lua ends the job when a task fails, and names that task.
    setopt: "muster-result=1",
  };
  const given = Object.entries(options).flatMap(([name, value]) => (value ? [`--${name}=${value}`] : []));
  const program = ["/bin/bash", "-c", 'eval "$(printf %s "$1" | base64 -d)"', "muster", encoded];
  return (
    await session.run(["env", "FLUX_F58_FORCE_ASCII=1", "flux", "submit", ...given, ...program])
  ).trim();
}
