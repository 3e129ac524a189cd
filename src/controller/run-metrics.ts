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

interface Definition {
  help: string;
  /** The metric's value for an object. The object has no series while that is NaN. */
  valueOf(status: NonNullable<Repeating["status"]>): number;
  /** Set if an alert reads the metric. The objects beyond the limit then share a series, which has their lowest value. */
  isAlertedOn?: boolean;
}

const definitions: Record<string, Definition> = {
  muster_last_success_timestamp_seconds: {
    help: "When a run last succeeded.",
    valueOf: ({ lastSuccessTime }) => seconds(lastSuccessTime),
  },
  muster_success_due_timestamp_seconds: {
    help: "When the next success is overdue.",
    valueOf: ({ successDueTime }) => seconds(successDueTime),
    isAlertedOn: true,
  },
  muster_last_run_success: {
    help: "1 if the last run that ended succeeded, and 0 if it failed or the spec is invalid.",
    valueOf: ({ lastRun, phase }) =>
      phase === "Failed" ? 0 : lastRun ? Number(lastRun.phase !== "Failed") : NaN,
    isAlertedOn: true,
  },
  muster_last_run_duration_seconds: {
    help: "How long the last run took, waiting included.",
    valueOf: ({ lastRun }) => seconds(lastRun?.completionTime) - seconds(lastRun?.startTime),
  },
};

/** The metrics of repeating Calls and Batches. */
export class RunMetrics {
  readonly #gauges;
  readonly #omitted: Gauge | undefined;

  /**
   * `limit` is how many objects the metrics may name. The oldest are named, so that new ones cannot take the place of
   * an object that an alert already watches.
   */
  constructor(
    registry: Registry,
    private readonly limit: number,
  ) {
    const shared = { labelNames: ["kind", "namespace", "name"], registers: [registry] };
    this.#gauges = Object.entries(definitions).map(([name, definition]) => ({
      ...definition,
      gauge: new Gauge({ name, help: definition.help, ...shared }),
    }));
    const help = "Repeating objects that no metric names, because of the limit.";
    if (limit > 0)
      this.#omitted = new Gauge({ name: "muster_run_metrics_omitted", help, registers: [registry] });
  }

  update(objects: Repeating[]): void {
    const order = (object: Repeating): string => `${object.metadata.creationTimestamp} ${keyOf(object)}`;
    const sorted = objects.toSorted((a, b) => order(a).localeCompare(order(b)));
    this.#omitted?.set(Math.max(0, objects.length - this.limit));
    for (const definition of this.#gauges) {
      const { gauge, isAlertedOn } = definition;
      const lowest = new Map<string, number>();
      gauge.reset();
      for (const [index, { kind, metadata, status = {} }] of sorted.entries()) {
        const value = definition.valueOf(status);
        if (Number.isNaN(value)) continue;
        if (index < this.limit)
          gauge.set({ kind, namespace: metadata.namespace, name: metadata.name }, value);
        else if (isAlertedOn) lowest.set(kind, Math.min(value, lowest.get(kind) ?? value));
      }
      for (const [kind, value] of lowest) gauge.set({ kind }, value);
    }
  }
}
