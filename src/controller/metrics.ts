import { Counter, Gauge, Histogram, Registry } from "prom-client";
import { hasStatus } from "../kube/errors.ts";
import type { KubeObject } from "../kube/objects.ts";
import type { Handler } from "./queue.ts";
import { type Repeating, RunMetrics } from "./run-metrics.ts";

/** The parts of a started controller that the metrics and the readiness probe read. */
export interface StartedController {
  queue: { depth: number };
  objects: {
    kind: { kind: string };
    all(): Iterable<KubeObject & { spec?: unknown; status?: { phase?: string } }>;
  };
  caches: { kind: { kind: string }; staleMs: number }[];
}

function repeatingIn({ objects }: StartedController): Repeating[] {
  return [...objects.all()]
    .filter(({ spec }) => (spec as { repeat?: object } | undefined)?.repeat)
    .map((object) => ({ ...object, kind: objects.kind.kind }));
}

/**
 * The operator's metrics. Those that controller-runtime also has use its names, so that existing dashboards
 * work.
 */
export class Metrics {
  readonly registry = new Registry();
  readonly #controllers = new Map<string, StartedController>();

  readonly #passes = this.#counter(
    "controller_runtime_reconcile_total",
    "Passes, by result.",
    "controller",
    "result",
  );
  readonly #errors = this.#counter(
    "controller_runtime_reconcile_errors_total",
    "Passes that failed.",
    "controller",
  );
  readonly #requests = this.#counter(
    "rest_client_requests_total",
    "Requests to the API server.",
    "code",
    "method",
  );
  readonly #cpu = this.#counter("process_cpu_seconds_total", "CPU time, user and system.");
  readonly #memory = this.#gauge("process_resident_memory_bytes", "Resident memory.");
  readonly #leader = this.#gauge(
    "leader_election_master_status",
    "1 on the leader, and 0 on a standby.",
    "name",
  );
  readonly #depth = this.#gauge("workqueue_depth", "Objects that wait for a pass.", "name", "controller");
  readonly #objects = this.#gauge("muster_objects", "Objects, by phase.", "kind", "phase");
  readonly #passTime = new Histogram({
    name: "controller_runtime_reconcile_time_seconds",
    help: "How long a pass takes.",
    labelNames: ["controller"],
    buckets: [0.001, 0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30],
    registers: [this.registry],
  });
  readonly #firstTask = new Histogram({
    name: "muster_time_to_first_task_seconds",
    help: "From a MiniCluster's creation until its work begins.",
    buckets: [2, 5, 10, 20, 30, 60, 120, 300, 900, 3600],
    registers: [this.registry],
  });

  readonly #runs: RunMetrics;

  /** `runLimit` is how many repeating objects get metrics of their own. */
  constructor(runLimit = 0) {
    this.#runs = new RunMetrics(this.registry, runLimit);
  }

  /** The controllers that have filled their caches. */
  get started(): StartedController[] {
    return [...this.#controllers.values()];
  }

  follow(controller: string, started: StartedController): void {
    this.#controllers.set(controller, started);
  }

  /** Wraps a pass so that it is counted and timed. A conflict only means that the cache was behind, so it is no error. */
  timed(controller: string, pass: Handler): Handler {
    this.#errors.inc({ controller }, 0);
    return async (key) => {
      const stop = this.#passTime.startTimer({ controller });
      let result = "error";
      try {
        const delayMs = await pass(key);
        result = delayMs === undefined ? "success" : "requeue_after";
        return delayMs;
      } catch (error) {
        if (hasStatus(error, 409)) result = "requeue";
        else this.#errors.inc({ controller });
        throw error;
      } finally {
        stop();
        this.#passes.inc({ controller, result });
      }
    };
  }

  request(method: string, status: number | undefined): void {
    this.#requests.inc({ method, code: status ?? "<error>" });
  }

  leading(name: string, isLeader: boolean): void {
    this.#leader.set({ name }, Number(isLeader));
  }

  firstTask(ms: number): void {
    this.#firstTask.observe(Math.max(0, ms) / 1000);
  }

  /** All metrics, in Prometheus's text format. The gauges are read at this moment, and cost nothing between scrapes. */
  text(): Promise<string> {
    const { user, system } = process.cpuUsage();
    this.#cpu.reset();
    this.#cpu.inc((user + system) / 1e6);
    this.#memory.set(process.memoryUsage.rss());
    this.#objects.reset();
    for (const [controller, { queue, objects }] of this.#controllers) {
      this.#depth.set({ name: controller, controller }, queue.depth);
      for (const { status } of objects.all())
        this.#objects.inc({ kind: objects.kind.kind, phase: status?.phase ?? "None" });
    }
    this.#runs.update(this.started.flatMap(repeatingIn));
    return this.registry.metrics();
  }

  #counter(name: string, help: string, ...labelNames: string[]): Counter {
    return new Counter({ name, help, labelNames, registers: [this.registry] });
  }

  #gauge(name: string, help: string, ...labelNames: string[]): Gauge {
    return new Gauge({ name, help, labelNames, registers: [this.registry] });
  }
}
