import { askAgent } from "../../../../../agent/control-socket.ts";
import {
  makeFolders,
  namesIn,
  openNamed,
  parentOf,
  typeOf,
  writeAll,
} from "../../../../../agent/system/files.ts";
import { host, isSystemError, orNothing } from "../../../../../agent/system/host.ts";
import { sleep } from "../../../../../agent/system/loop.ts";
import {
  Child,
  exitWith,
  findBash,
  onSignal,
  ownState,
  StartError,
} from "../../../../../agent/system/processes.ts";
import type { Variables } from "../../../../../protocol/link.ts";
import type { ScriptEnded, ScriptOrder, ScriptRequest } from "../messages.ts";

/**
 * Runs the job script. As under Slurm, its standard streams are the job's files themselves, so the script can read its own
 * output at once. This process copies what they gain to the pod's log.
 */

/** These reach the script directly too, whether the job is stopped or the script signals its own group. */
const outlivedSignals = ["HUP", "INT", "QUIT", "USR1", "USR2", "ALRM", "TERM", "XCPU"];
const copyMs = 100;
const profileFolder = "/etc/profile.d";

/** Opens an output file, and makes its folder if that is missing. Every writer appends, so none overwrites another. */
export function openOutput(path: string, appends: boolean): number {
  orNothing(() => makeFolders(parentOf(path)));
  return openNamed(path, appends ? "wca" : "wcat");
}

/** Returns a function that copies what a file has gained to a descriptor. */
function copierOf(path: string, target: number): () => void {
  const status = host.stat(path);
  const file =
    typeOf(status) === "file" && !path.startsWith("/dev/")
      ? orNothing(() => host.open(path, "r"))
      : undefined;
  let offset = status.size;
  return () => {
    if (file === undefined) return;
    const { size } = host.stat(file);
    // The script may empty the file.
    if (size < offset) offset = 0;
    for (
      let bytes;
      offset < size && (bytes = host.read(file, 2 ** 18, offset))?.length;
      offset += bytes.length
    )
      writeAll(target, bytes);
  };
}

/**
 * A site's `module` is a function, which a job inherits from the login shell. An image that has one defines it in a profile
 * script. Some of those do nothing within a job.
 */
function withModules(args: string[], environment: Variables): string[] {
  const scripts = namesIn(profileFolder).filter((name) => /(module|lmod).*\.sh$/i.test(name));
  const bash = scripts.length > 0 && !("BASH_FUNC_module%%" in environment) && findBash();
  const program = 'for file in $0; do SLURM_NODELIST= source "$file"; done >/dev/null; exec "$@"';
  return bash
    ? [bash, "-c", program, scripts.map((name) => `${profileFolder}/${name}`).join(" "), ...args]
    : args;
}

function start(
  args: string[],
  { files, folder, appends }: ScriptOrder & { type: "run" },
): [Child, number, () => void] {
  const state = ownState();
  orNothing(() => makeFolders(folder));
  const output = openOutput(files.output, appends);
  const error = files.error === files.output ? output : openOutput(files.error, appends);
  const copiers = [copierOf(files.output, 1), ...(error === output ? [] : [copierOf(files.error, 2)])];
  const command = {
    pidVariable: "SLURM_TASK_PID",
    args: withModules(args, state.environment),
    state: { ...state, environment: { ...state.environment, PWD: folder }, folder },
    descriptors: [files.input === "/dev/null" ? undefined : openNamed(files.input, "r"), output, error],
  };
  return [new Child(command, false), error, () => copiers.forEach((copy) => copy())];
}

export async function runScript(args: string[], socketPath: string): Promise<never> {
  for (const name of outlivedSignals) onSignal(`SIG${name}`, () => undefined);
  const request: ScriptRequest = { type: "slurm-script" };
  const agent = await askAgent<ScriptOrder, ScriptEnded>(socketPath, request);
  const order = await agent?.receive();
  if (!agent || order?.type !== "run") exitWith(1, "the pod's agent does not answer");
  let started: ReturnType<typeof start>;
  try {
    started = start(args, order);
  } catch (error) {
    if (!(error instanceof StartError) && !isSystemError(error)) throw error;
    exitWith(error instanceof StartError ? error.code : 1, `the script cannot start: ${error.message}`);
  }
  const [script, errorFile, copy] = started;
  void script.ended.then(() => agent.send({ type: "ended" }));
  void (async (): Promise<never> => {
    for (; ; copy()) await sleep(copyMs);
  })();
  for (let next; (next = await agent.receive()); ) {
    if (next.type === "signal") script.signal(next.signal);
    if (next.type === "note") orNothing(() => writeAll(errorFile, next.text));
  }
  const code = await script.ended;
  copy();
  return host.exit(code);
}
