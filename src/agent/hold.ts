import type { Message } from "../protocol/frames.ts";
import type { ReleaseAnswer, ReleaseRequest, WorkerFailure } from "../protocol/hold.ts";
import type { Notice } from "../protocol/notice.ts";
import type { Hub } from "./link/hub.ts";
import type { Uplink } from "./link/uplink.ts";
import { type Pod, PodFailure } from "./pod.ts";
import { now, until } from "./system/loop.ts";

/**
 * Keeps the pods of failed work up for `holdSeconds`. The Job removes the workers only once a pod has exited, so the lead
 * just exits late. Its report is complete by then, and a notice carries that to the operator.
 */

export interface Hold {
  readonly notice?: Notice;
  /** Resolves once this pod, which is to exit with `code`, may do so. */
  keep(code: number, isToldToStop: () => boolean): Promise<void>;
  /** Is awaited last, once the links are closed. */
  beforeExit?(isToldToStop: () => boolean): Promise<void>;
}

/** How long the lead stays after a release, so that the CLI gets its answer. */
const answerMs = 1000;
/** How long the Job is given to see that a worker has failed. */
const workerExitMs = 10_000;

export class LeadHold implements Hold {
  #releaser: { isClosed: boolean } | undefined;
  #hasWorkerFailed = false;

  /** `onFailure` gets the failure of a worker, which the lead reports as its own. */
  constructor(
    private readonly pod: Pod,
    hub: Hub,
    onFailure: (failure: PodFailure) => void,
  ) {
    hub.handle<WorkerFailure>({
      "worker-failed": ({ code, report: { reason = "OutcomeUnknown", message = "", ...report } }) => {
        if (pod.hasWorkEnded || pod.report.reason) return;
        this.#hasWorkerFailed = true;
        onFailure(new PodFailure(reason, message, { code, report }));
      },
    });
    pod.control.serve<ReleaseRequest, Message, ReleaseAnswer>("release", async (_, connection) => {
      const wasHeld = !!pod.report.heldUntil;
      if (wasHeld) this.#releaser = connection;
      connection.send({ type: "released", wasHeld });
      await connection.receive();
    });
  }

  get notice(): Notice | undefined {
    const { report } = this.pod;
    return report.heldUntil ? { report } : undefined;
  }

  async keep(_: number, isToldToStop: () => boolean): Promise<void> {
    const { pod } = this;
    const { holdSeconds = 0 } = pod.settings;
    pod.say(`the work has failed, and its pods are held for ${holdSeconds} s`);
    await pod.log.flush();
    // A reader of the output learns from this that it has all of it.
    await pod.spool!.close();
    const heldUntil = now() + holdSeconds * 1000;
    pod.addToReport({ heldUntil });
    // Only a probe that passes can carry a notice, and a pod whose hook has failed has never been ready.
    pod.isReady = true;
    await until(() => this.#releaser ?? isToldToStop(), heldUntil - now());
    await until(() => this.#releaser?.isClosed ?? true, answerMs);
  }

  /** Kubernetes keeps only the pod that has failed the Job, and a worker's log is in no other. So that worker exits first. */
  async beforeExit(isToldToStop: () => boolean): Promise<void> {
    if (this.#hasWorkerFailed) await until(isToldToStop, workerExitMs);
  }
}

export class WorkerHold implements Hold {
  constructor(
    private readonly pod: Pod,
    private readonly uplink: Uplink,
  ) {}

  /** Hands the failure to the lead, and stays for as long as that does. With no lead, the worker keeps the time itself. */
  async keep(code: number, isToldToStop: () => boolean): Promise<void> {
    const { pod, uplink } = this;
    await until(() => uplink.lead ?? isToldToStop(), (pod.settings.holdSeconds ?? 0) * 1000);
    const { lead } = uplink;
    if (!lead) return;
    const { reason, message, pod: isNamed } = pod.report;
    const { pod: name, node } = pod.introduction;
    const report = { reason, message: isNamed ? message : `rank ${pod.rank}: ${message}`, pod: name, node };
    lead.link.send<WorkerFailure>({ type: "worker-failed", code, report });
    await until(() => uplink.lead !== lead || isToldToStop());
  }
}
