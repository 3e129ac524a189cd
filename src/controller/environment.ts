import type { Client } from "../kube/client.ts";
import type { Metrics } from "./metrics.ts";

/** What the process gives to each controller. Everything that a controller does stops when the signal aborts. */
export interface Environment {
  client: Client;
  log: Logger;
  signal: AbortSignal;
  now: () => number;
  /** Whether the Lease of another process covers an object just now, so that this one must leave it alone. */
  isTaken?: (controller: string, key: string) => boolean;
  metrics?: Metrics;
}

/** The settings that `muster operator` and `muster run` pass to every controller. */
export interface ControllerOptions {
  /** The namespace to serve. All namespaces if unset. */
  namespace?: string;
  /** The only objects to act on, by name. All objects if unset. */
  names?: string[];
  /**
   * Whether this process has permissions that the authors of the objects may lack, as an operator does and
   * `muster run` does not.
   */
  actsForOthers: boolean;
  clusterDomain?: string;
  /** Where Services with `ingressPort` are published. Nothing is published if this is unset. */
  ingress?: { domain: string; className?: string };
  prometheus?: { url: string; tokenFile?: string };
  /** Receives the output of the commands that this process runs, as it comes. */
  onOutput?: (output: Output) => void;
}

/** A piece of the output of one of an object's jobs. */
export interface Output {
  /** The object's UID. */
  uid?: string;
  job: number;
  target: string;
  stream: "stdout" | "stderr";
  data: Buffer;
}

type LogMethod = (fields: Record<string, unknown>, message: string) => void;

/** The part of pino's interface that controllers use. Each method takes fields, and then a fixed message. */
export type Logger = Record<"debug" | "info" | "warn" | "error", LogMethod>;
