import type { Command } from "commander";
import type { CommandLine } from "./controller/command-line.ts";
import type { Client } from "./kube/client.ts";
import type { KubeObject } from "./kube/objects.ts";
import type { Resource } from "./kube/resources.ts";
import type { Checker } from "./manifests/checker.ts";
import type { LoadedObject } from "./manifests/load.ts";
import type { ConnectionFlags } from "./terminal/options.ts";
import type { FollowOptions, LineFlags, Stored, TransferFlags } from "./terminal/view.ts";

/** What a kind adds to the CLI, and what the CLI hands to a kind's commands so that they need not import it. */

/** This label has the numeric id of work that `sbatch` has made. Commands take that id in place of the name. */
export const jobIdLabel = "muster/job-id";

/** A section of `muster --help`: running work, looking at it, changing it, or manifests. */
export type Section = "run" | "inspect" | "change" | "manifests";

/**
 * A kind's own commands, and its part in the commands that serve every kind. Every command loads this object, so its
 * functions import the modules that do the work, as `lazy` does.
 */
export interface Commands<T extends Stored = Stored> {
  /** Adds the kind's own commands to each section of the help. */
  sections?: Partial<Record<Section, (registry: Registry) => void>>;
  /** Set for the kind whose objects can run another kind's work once for each point of a matrix. */
  sweeper?: Sweeper;

  /**
   * Set for a kind whose spec has `transfer` and `workspace`. It checks an object once `run` has written its flags into
   * those fields, and may add to them. `fitsWorkspace` says whether a workspace could take the upload.
   */
  takeFiles?(loaded: LoadedObject, flags: RunFlags, fitsWorkspace: boolean): Promise<void>;
  /** Set for a kind whose objects can be arrays of jobs. It gives the job with this index as `KIND/NAME`, if there is one. */
  addressOfIndex?(object: T, index: string): Promise<string | undefined>;
  /** Carries out `fetch`. */
  fetch?(target: Target<T>, patterns: string[], flags: TransferFlags): Promise<void>;
  /** The annotations that `run` adds to an object of this kind that it follows in this namespace. */
  runAnnotations?(client: Client, namespace: string): Promise<Record<string, string>>;
  /** The work that must end before this can start. With no operator, a command that waits for this controls that too. */
  predecessorsOf?(object: T): { kind: string; name: string; uid?: string }[];
  /** Whether the work has results to download, which are lost if it is deleted before they are fetched. */
  keepsResults?(object: KubeObject): boolean;
  /** Throws if deleting the object would discard results that nobody has fetched. */
  refuseToDiscard?(client: Client, object: T, signal: AbortSignal): Promise<void>;
  /** Set if `suspend` removes the pods. It throws if they hold such results. */
  beforeSuspend?(client: Client, object: T): Promise<void>;
  /** Is called once `suspend` has edited the object, to say what resuming it will need. */
  afterSuspend?(object: T): Promise<void>;
  /** Resolves once suspended work needs its controller no more. `suspend` waits for it if no operator is active. */
  untilStopped?(client: Client, object: T, signal: AbortSignal): Promise<void>;
  /** Carries out `resume`. Resolves with false, having changed nothing, if it is enough to clear `suspend`. */
  resume?(target: Target<T>, flags: TransferFlags): Promise<boolean>;
  /** Carries out `delete --job`. */
  cancelJob?(client: Client, object: T, id: string): Promise<void>;
}

/** A variable of a sweep. Its value is also set in `field` of the work's spec, and `linked` fields change with it. */
export interface SweepVariable {
  name: string;
  values: (string | number)[];
  field?: string;
  linked?: { field: string; values: number[] }[];
}

export interface Sweeper {
  maximumPoints: number;
  /** The manifest that runs `work` for each combination of the variables' values, and goes on if some fail. */
  manifestOf(
    work: { kind: string; metadata: Partial<KubeObject["metadata"]>; spec: object },
    sweep: {
      matrix?: SweepVariable[];
      concurrency?: number;
      scriptFile?: string;
      /** Fields for the spec of the whole sweep, such as `suspend` and `transfer`. */
      whole?: object;
    },
  ): object;
}

/** What a kind defines its own commands with. */
export interface Registry {
  program: Command;
  sweeper: Sweeper;
  /** Adds the options of `run`, which `Services.runObjects` takes. */
  withRunOptions: (command: Command) => Command;
  /** Like `lazy`, but the command's function gets the services before its arguments. */
  action: <Module, Args extends unknown[]>(
    load: () => Promise<Module>,
    pick: (module: Module) => (services: Services, ...args: Args) => Promise<void>,
  ) => (...args: Args) => Promise<void>;
}

export interface RunFlags extends ConnectionFlags, LineFlags, TransferFlags {
  download?: string[];
  /** These two are in seconds. */
  keep?: number;
  checkpoint?: number;
  workspace?: string;
  workspaceSize?: string;
  workspaceClass?: string;
  rm?: boolean;
  replace?: boolean;
  timeout?: number;
  /** The command itself, for the record of its work. */
  commandLine?: CommandLine;
}

/** What the CLI does for a kind's command while that command runs. */
export interface Services {
  /** The checkers of all kinds. */
  checkers: Checker[];
  sweeper: Sweeper;
  /** Makes a client from the connection flags. The namespace is that of `--namespace`, or else the context's. */
  connect(flags: ConnectionFlags): { client: Client; namespace: string };
  /** The flags with which a suggested command reaches the same cluster and namespace, each after a space. */
  connectionWords(client: Client, namespace: string | undefined, flags: ConnectionFlags): string;
  /** Boots the sandbox if the flags choose it and it is not up. */
  bootIfAsked(flags: ConnectionFlags): Promise<void>;
  /** Connects, and finds the object that `KIND/NAME` or `NAME` refers to. It throws if there is none. */
  find<T extends Stored>(resource: Resource<T>, name: string, flags: ConnectionFlags): Promise<Target<T>>;
  /** Does what `run` does with objects that have been checked. With `mustBeNew`, work that exists is refused. */
  runObjects(objects: LoadedObject[], flags: RunFlags, mustBeNew: boolean): Promise<void>;
  /**
   * Creates one piece of work and sends its upload, as `run --detach` does, but prints neither its name nor what to do
   * next. If that is cut short, it says so, sets the exit code, and resolves with nothing. Unless the command
   * `willFollow` the work, it warns if no operator is active.
   */
  startWork(object: LoadedObject, flags: RunFlags, willFollow: boolean): Promise<Target | undefined>;
  /** Shows the work's progress but not its output, and with `download` takes its results. Resolves with its last state. */
  awaitResults(target: Target, download: TransferFlags | undefined): Promise<Stored>;
}

/**
 * An object that the user has named. Both ways to change it print its address and `verb`, run its controller in this
 * process if no operator is active, and set the exit code.
 */
export interface Target<T extends Stored = Stored> {
  client: Client;
  object: T;
  /**
   * Merges fields into the spec of work that has not ended. It then waits until a controller has applied the edit, or
   * until `follow` returns if that is given.
   */
  edit(spec: object, verb: string, follow?: FollowEdit<T>): Promise<void>;
  /** Applies a merge patch that makes ended work go on, and follows the work to its end as `run` does. */
  restart(patch: object, verb: string, flags: TransferFlags): Promise<void>;
  /** Runs `follow`, and meanwhile the work's controller if no operator is active. */
  control(follow: (options: FollowOptions) => Promise<T>): Promise<void>;
}

export type FollowEdit<T> = (edited: T, options: FollowOptions) => Promise<T>;

/** Imports a function's module only when it is called, so that no command loads another's libraries. */
export function lazy<Module, Args extends unknown[], Value>(
  load: () => Promise<Module>,
  pick: (module: Module) => (...args: Args) => Value | Promise<Value>,
): (...args: Args) => Promise<Value> {
  return async (...args) => pick(await load())(...args);
}
