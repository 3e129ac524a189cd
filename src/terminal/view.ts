import type { Condition } from "../controller/conditions.ts";
import type { Client } from "../kube/client.ts";
import type { KubeObject, Pod } from "../kube/objects.ts";
import type { Resource } from "../kube/resources.ts";

/** An object of any of Muster's kinds, with the status fields that they all have. */
export interface Stored extends KubeObject {
  status?: { phase?: string; reason?: string; message?: string; conditions?: Condition[] };
}

export interface FollowOptions {
  client: Client;
  signal: AbortSignal;
  startedAt: number;
  /**
   * Whether several objects of this kind are followed, so that each line of output needs its object's name.
   */
  isOneOfMany: boolean;
  onChange: (object: Stored) => void;
}

export interface LogFlags {
  rank?: number;
  container?: string;
  follow?: boolean;
  tail?: number;
}

/** How `run`, `status` and `logs` treat one kind. */
export interface View<T extends Stored = Stored> {
  resource: Resource<T>;
  /** What kubectl calls the kind, if not its name in lower case. */
  kubectlName?: string;
  /** Whether `logs` takes `--rank`. */
  hasRanks?: boolean;
  /** The annotations that `run` adds to an object of this kind that it applies in this namespace. */
  runAnnotations?(client: Client, namespace: string): Promise<Record<string, string>>;
  /**
   * Shows progress and output until the object ends. For an object that is meant to stay up, it returns once
   * the object is up.
   */
  follow(object: T, options: FollowOptions): Promise<T>;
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
  /** The commands to suggest, without `muster`, when `run` leaves the object running. `status KIND/NAME` if unset. */
  nextCommands?(object: T): string[];
  logs(client: Client, object: T, flags: LogFlags): Promise<void>;
}

/**
 * Whether an object is in a final phase. Frisbee's kinds call success `Success`, and the others `Succeeded`.
 */
export function hasFinished({ status }: Stored): boolean {
  return ["Succeeded", "Success", "Failed"].includes(status?.phase ?? "");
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
