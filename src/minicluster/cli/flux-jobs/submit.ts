import { join, quote } from "shlex";
import { InputError } from "../../../terminal/errors.ts";
import type { FluxSession } from "./session.ts";

export interface JobRequest {
  name: string;
  args: string[];
  script?: string;
  environment: Record<string, string>;
  pods: number;
  tasks: number;
  cpusPerTask?: number;
  gpusPerTask?: number;
  seconds?: number;
  workingDir?: string;
}

/** Linux allows 128 KiB in one argument. */
const maximumBytes = 120_000;

/** The shell text that each task runs. */
function taskScript({ args, script, environment, workingDir }: JobRequest): string {
  const setUp = Object.entries(environment).map(([name, value]) => `export ${quote(`${name}=${value}`)}`);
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
export async function submitJob(session: FluxSession, request: JobRequest): Promise<string> {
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
