import type { Condition } from "../controller/conditions.ts";
import type { Client } from "../kube/client.ts";
import type { KubeObject, Pod } from "../kube/objects.ts";
import type { Resource } from "../kube/resources.ts";

/** What all of our kinds have. */
export interface Stored extends KubeObject {
  status?: { phase?: string; reason?: string; message?: string; conditions?: Condition[] };
}

export interface FollowOptions {
  client: Client;
  signal: AbortSignal;
  startedAt: number;
  /** Whether output needs the name of its object. */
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
  /** Shows progress and output until the object ends or, if it is one that stays, until it is up. */
  follow(object: T, options: FollowOptions): Promise<T>;
  /** For an object that has ended. */
  exitCode(object: T): number;
  /** Whether a controller has a part of it in hand, which a change of controller would lose. */
  needsCurrentController?(object: T): boolean;
  /** How much of it is ready, or done. */
  fraction?(object: T): string;
  /** The label that its pods have, with its name, where `describe` needs them. */
  podLabel?: string;
  /** The lines below its phase and message. */
  describe(object: T, pods: Pod[], now: number): string[];
  /** The commands to suggest, without `muster`, when `run` leaves the object running. `status KIND/NAME` if unset. */
  nextCommands?(object: T): string[];
  logs(client: Client, object: T, flags: LogFlags): Promise<void>;
}

/** Frisbee's kinds say `Success`, and the others `Succeeded`. */
export function hasFinished({ status }: Stored): boolean {
  return ["Succeeded", "Success", "Failed"].includes(status?.phase ?? "");
}

/** As `KIND/NAME`. */
export function addressOf({ kind }: Resource, { metadata }: KubeObject): string {
  return `${kind.toLowerCase()}/${metadata.name ?? metadata.generateName}`;
}

export function describeStatus({ status }: Stored): string {
  if (!status?.phase && status?.conditions) return "another operator started it, so Muster leaves it alone";
  if (!status?.phase) return "no operator has seen it; start one with `muster operator`";
  return [status.phase, status.message ?? status.reason].filter(Boolean).join(": ");
}
