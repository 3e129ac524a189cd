import { Gauge, type Registry } from "prom-client";
import { type KubeObject, keyOf } from "../kube/objects.ts";

/** The parts of a repeating object that its metrics are read from. */
export interface Repeating extends KubeObject {
  kind: string;
  status?: {
    phase?: string;
    lastRun?: { phase?: string; startTime?: string; completionTime?: string };
    lastSuccessTime?: string;
    successDueTime?: string;
  };
}

function seconds(time: string | undefined): number {
  return Date.parse(time ?? "") / 1000;
}

/** Each metric's help, and its value for an object. An object has no series while the value is NaN. */
const definitions: Record<string, [string, (status: NonNullable<Repeating["status"]>) => number]> = {
  muster_last_success_timestamp_seconds: [
    "When a run last succeeded.",
    ({ lastSuccessTime }) => seconds(lastSuccessTime),
  ],
  muster_success_due_timestamp_seconds: [
    "When the next success is overdue.",
    ({ successDueTime }) => seconds(successDueTime),
  ],
  muster_last_run_success: [
    "1 if the last run that ended succeeded, and 0 if it failed or the spec is invalid.",
    ({ lastRun, phase }) => (phase === "Failed" ? 0 : lastRun ? Number(lastRun.phase !== "Failed") : NaN),
  ],
  muster_last_run_duration_seconds: [
    "How long the last run took, waiting included.",
    ({ lastRun }) => seconds(lastRun?.completionTime) - seconds(lastRun?.startTime),
  ],
};

/** The metrics that name repeating Calls and Batches. */
export class RunMetrics {
  readonly #gauges;
  readonly #omitted: Gauge;

  /** `limit` is how many objects may have metrics. The oldest have them, so that new ones cannot push a backup out. */
  constructor(
    registry: Registry,
    private readonly limit: number,
  ) {
    const shared = { labelNames: ["kind", "namespace", "name"], registers: [registry] };
    this.#gauges = Object.entries(definitions).map(([name, [help, valueOf]]) => ({
      gauge: new Gauge({ name, help, ...shared }),
      valueOf,
    }));
    this.#omitted = new Gauge({
      name: "muster_run_metrics_omitted",
      help: "Repeating objects that have no metrics, because of the limit.",
      registers: [registry],
    });
  }

  update(objects: Repeating[]): void {
    const order = (object: Repeating): string => `${object.metadata.creationTimestamp} ${keyOf(object)}`;
    const chosen = objects.toSorted((a, b) => order(a).localeCompare(order(b))).slice(0, this.limit);
    this.#omitted.set(objects.length - chosen.length);
    for (const { gauge, valueOf } of this.#gauges) {
      gauge.reset();
      for (const { kind, metadata, status = {} } of chosen) {
        const value = valueOf(status);
        if (!Number.isNaN(value))
          gauge.set({ kind, namespace: metadata.namespace, name: metadata.name }, value);
      }
    }
  }
}
