import type { EventEmitter } from "node:events";
import type { Condition } from "../controller/conditions.ts";
import type { Output } from "../controller/environment.ts";
import type { Client } from "../kube/client.ts";
import type { KubeObject, Pod } from "../kube/objects.ts";
import type { Resource } from "../kube/resources.ts";
import type { StandardInput } from "./standard-input.ts";

/** An object of any of Muster's kinds, with the status fields that they all have. */
export interface Stored extends KubeObject {
  status?: {
    phase?: string;
    reason?: string;
    message?: string;
    completionTime?: string;
    observedGeneration?: number;
    conditions?: Condition[];
    /** Set while the pods of failed work are held. */
    heldUntil?: string;
  };
}

/** The flags that choose which lines of the work's output are shown, and how. */
export interface LineFlags {
  task?: number;
  label?: boolean;
  verbose?: boolean;
}

/** The flags that name local files and folders for an upload and a download. */
export interface TransferFlags {
  upload?: string[];
  to?: string;
  overwrite?: boolean;
  /** The file that `resume` gives to a sweep in place of its script. */
  script?: string;
  detach?: boolean;
  /** It is false after `--no-stdin`. */
  stdin?: boolean;
  /** The standard input that the command has found, and is to send. */
  input?: StandardInput;
}

export interface FollowOptions {
  flags: LineFlags & TransferFlags & { rm?: boolean };
  /**
   * Is called if files or output did not arrive. The command then fails, with the work's exit code if that is given, and
   * deletes nothing that may still have them.
   */
  onTransferFailure: (exitCode?: number) => void;
  client: Client;
  signal: AbortSignal;
  startedAt: number;
  /**
   * Whether several objects of this kind are followed, so that each line of output needs its object's name.
   */
  isOneOfMany: boolean;
  onChange: (object: Stored) => void;
  /** Whether this process has had to run a controller, because no operator was active. */
  hasLocalController: () => boolean;
  /** Aborts if no operator is active, and this process may not run the controller either. */
  unserved: AbortSignal;
  /** Emits `output` for each piece of output that a controller in this process receives. */
  localOutput: EventEmitter<{ output: [Output] }>;
}

export interface LogFlags extends LineFlags {
  job?: string;
  rank?: number;
  container?: string;
  follow?: boolean;
  tail?: number;
}

interface Logs<T> {
  print(client: Client, object: T, flags: LogFlags): Promise<void>;
  partsOf(object: T): { address: string; note?: string }[];
}

/** What an object's own status says of its waiting and its working. Whatever is left out has the default that it names. */
export interface Timing {
  /** By default, work has `ended` in a final phase, is `working` in the phase Running, and is otherwise `waiting`. */
  state?: "waiting" | "working" | "idle" | "ended";
  /** What it waits for, in one word. By default this is `status.reason`. */
  cause?: string;
  /** By default, it has waited since it was created. */
  waitingSince?: string;
  /** When the work itself began. By default this is `status.startTime`. */
  startTime?: string;
  /** How long work that has ended ran. By default this is the time from its start to its end. */
  workSeconds?: number;
  /** How many children it has yet to create. */
  childrenToCome?: number;
}

/** What work asks for: its pods, and the resources of each container of one of them. */
export interface Demand {
  pods: number;
  containers: (Partial<Record<"requests" | "limits", Record<string, string | number>>> | undefined)[];
}

/** How `run`, `status` and `logs` treat one kind. */
export interface View<T extends Stored = Stored> {
  resource: Resource<T>;
  /** Whether `logs` takes `--rank`, `--task`, `--label` and `--job`. */
  hasRanks?: boolean;
  /**
   * Shows progress and output until the object ends. For an object that is meant to stay up, it returns once
   * the object is up.
   */
  follow(object: T, options: FollowOptions): Promise<T>;
  /** Whether `follow` honours `--detach`. If it does not, `run --detach` waits only for the object's first status. */
  followsDetached?: boolean;
  /** Whether the object is a parent, which creates a run each time that it is due. */
  hasRuns?(object: T): boolean;
  /** Whether the spec has `suspend`. */
  canSuspend?: boolean;
  /**
   * Watches the children of one object, or of all, and resolves with a function that gives an object the status that
   * a controller would now write. A kind without this has a stale status while no operator runs.
   */
  watchStatus?(
    client: Client,
    scope: { namespace?: string; name?: string; signal: AbortSignal },
  ): Promise<(object: Stored) => Stored>;
  /** The columns that `status -o wide` adds. */
  wide?(object: T): { runtime?: string; limit?: string; queue?: string };
  /** What it asks for, if it has pods of its own. */
  demand?(object: T): Demand | undefined;
  timing?(object: T): Timing;
  /** More lines for `muster status NAME`, which come from asking the object's pods. */
  inquire?(client: Client, object: T): Promise<string[]>;
  /** The exit code of `muster run` for an object that has ended. */
  exitCode(object: T): number;
  /**
   * Whether a controller is running part of the work in its own process, so that a change of controller would
   * lose it.
   */
  needsCurrentController?(object: T): boolean;
  /** The READY column of `muster status`: how much of the object is ready or done, such as `2/4`. */
  fraction?(object: T): string;
  /** The key of the label that holds the object's name on its pods. Set it if `describe` needs the pods. */
  podLabel?: string;
  /** The lines that `muster status NAME` prints below the object's phase and message. */
  describe(object: T, pods: Pod[], now: number): string[];
  /** Says what of the work will not start while no operator is active, if anything will not. */
  describeUnstarted?(object: T): string | undefined;
  /** Says how to get into the pods of failed work, if they are held. `where` ends each command. */
  describeHold?(object: T, where: string): string | undefined;
  /** The commands to suggest, without `muster`, when `run` leaves the object running. `status KIND/NAME` if unset. */
  nextCommands?(object: T, flags: TransferFlags): string[];
  /** Prints the object's output, or names the children whose output that is. */
  logs: Logs<T>["print"] | Pick<Logs<T>, "partsOf">;
}

/**
 * Whether an object is in a final phase. Frisbee's kinds call success `Success`, and the others `Succeeded`.
 */
export function hasFinished({ status }: Stored): boolean {
  return ["Succeeded", "Success", "Failed"].includes(status?.phase ?? "");
}

/** Whether the status describes the present spec. */
export function isObserved({ metadata, status }: Stored): boolean {
  return status?.observedGeneration === metadata.generation;
}

/** Names an object as `KIND/NAME`. */
export function addressOf({ kind }: Resource, { metadata }: KubeObject): string {
  return `${kind.toLowerCase()}/${metadata.name ?? metadata.generateName}`;
}

/** An object's phase and message on one line, or the reason why it has no phase. */
export function describeStatus({ status }: Stored): string {
  if (!status?.phase && status?.conditions) return "another operator started it, so Muster leaves it alone";
  if (!status?.phase) return "no operator has seen it; start one with `muster operator`";
  return [status.phase, status.message ?? status.reason].filter(Boolean).join(": ");
}
