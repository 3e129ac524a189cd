import type { ProcessState } from "../protocol/control.ts";
import type { Variables } from "../protocol/link.ts";
import { fileNames, type Settings } from "../protocol/settings.ts";
import { exists, lastNameOf, parentOf, readText, resolvePath } from "./system/files.ts";
import { host } from "./system/host.ts";
import { findBash, ownState } from "./system/processes.ts";

/** The state of this process, with the variables that the shell in `start.sh` has dropped or changed put back. */
function stateBeforeShell(): ProcessState {
  const state = ownState();
  const { muster_changes: changes = "", ...environment } = state.environment;
  const restored = Object.entries({
    ...environment,
    ...(JSON.parse(changes || "{}") as Record<string, string | null>),
  });
  return {
    ...state,
    environment: Object.fromEntries(restored.filter(([, value]) => value !== null)) as Variables,
  };
}

/** What any process of the agent's knows of the container that it runs in. `start.sh` gives the first two arguments. */
export class Container {
  /** The name under which `start.sh` was run, and the arguments that it got. */
  readonly startName: string;
  readonly args: string[];
  /** The folder with the agent's files, the settings and the user's texts. */
  readonly folder: string;
  /** What Linux calls this architecture. */
  readonly machine: string;
  /** The command that runs one of the small helpers. */
  readonly helperArgs: string[];
  readonly settings: Settings;
  readonly rank: number;
  /** What this process was started with. */
  readonly state = stateBeforeShell();
  readonly stateFolder: string;
  readonly socketPath: string;

  constructor() {
    const [script = "", machine = "", ...args] = host.args;
    [this.startName, this.machine, this.args] = [lastNameOf(script), machine, args];
    this.folder = resolvePath(this.state.folder, parentOf(script));
    this.helperArgs = [this.path(`host-${machine}`), this.path("helper.js")];
    this.settings = JSON.parse(this.readFile(fileNames.settings) ?? "") as Settings;
    this.rank = Number(this.state.environment.JOB_COMPLETION_INDEX ?? 0);
    this.stateFolder = `${this.settings.paths.shared}/muster`;
    this.socketPath = `${this.stateFolder}/socket`;
  }

  path(name: string): string {
    return `${this.folder}/${name}`;
  }

  has(name: string): boolean {
    return exists(this.path(name));
  }

  readFile(name: string): string | undefined {
    return readText(this.path(name));
  }

  /**
   * Why these files are not meant for this pod, if they are not. A pod refers to its ConfigMap by name, so the pod of a
   * deleted MiniCluster may start late and find the ConfigMap of the next. The operator also erases the owner at the end.
   */
  get ownerProblem(): string | undefined {
    const { MUSTER_OWNER: owner } = this.state.environment;
    if (!owner || owner === this.readFile(fileNames.owner)) return undefined;
    return "the work has ended, or the entrypoint belongs to a later MiniCluster of this name";
  }

  /** A container's program and arguments, if it has `args` or `rawScript`. */
  exactArgs(position: number): string[] | undefined {
    const args = this.readFile(fileNames.args(position));
    if (args === undefined) return undefined;
    const script = this.path(fileNames.rawScript(position));
    const start = readText(script, 2);
    const interpreter = start === "#!" ? [] : [findBash() ?? "/bin/sh"];
    return [...(start === undefined ? [] : [...interpreter, script]), ...(JSON.parse(args) as string[])];
  }

  /** The words that run `exactArgs`. A launcher is given these, since each takes some text for its own, as Flux does braces. */
  exactCommand(position: number): string[] {
    return [this.path("agent"), "exact", String(position)];
  }

  /** Sidecars, and users' scripts, take this file to mean that the main container has ended. */
  get completionFile(): string {
    return `${this.settings.paths.shared}/flux-operator-complete.txt`;
  }
}
