import type { ProcessKind } from "../../protocol/link.ts";
import type { Reading, UsageMessage, UsageOrder } from "../../protocol/usage.ts";
import { isJudged } from "../decide/evidence.ts";
import type { Uplink } from "../link/uplink.ts";
import type { Pod } from "../pod.ts";
import type { CpuCounts } from "../system/cgroup.ts";
import { now, sleep } from "../system/loop.ts";
import { Footprint } from "./footprint.ts";
import { GpuWatch } from "./gpus.ts";

/** The figures of one attempt in this pod. */
interface Measurement {
  attempt: number;
  since: number;
  cpuBefore: CpuCounts;
  footprint: Footprint;
  gpus: GpuWatch;
  /** When the first task or script began. */
  beganAt?: number;
  /** It is set while no task or script runs any more. */
  end?: { at: number; cpu: CpuCounts };
  /** How many tasks and scripts run, how many guests do, and the most of both that have run at once. */
  running: number;
  guests: number;
  width: number;
}

/**
 * Measures what the work uses in this pod, by the container's control group, so the cost is the same for any number of
 * tasks. It counts from the start of the pod's first task to the end of its last, which leaves out a launcher's own start
 * and end. A pod whose tasks come from a script in the lead counts the whole attempt.
 */
export class Meter {
  #current: Measurement | undefined;

  constructor(
    private readonly pod: Pod,
    private readonly uplink: Uplink,
  ) {
    uplink.handle<UsageOrder>({ "read-usage": ({ round }) => this.send(round) });
    // A new lead counts its own attempts.
    uplink.watch({ onLeave: () => this.#replace(undefined) });
  }

  beginAttempt(attempt: number): void {
    this.send();
    if (!this.pod.cgroup.isVisible) return;
    const counts = { running: 0, guests: 0, width: 1 };
    this.#replace({ attempt, ...counts, ...this.#baseline(), gpus: new GpuWatch(this.pod.state) });
    void this.#keepSampling(this.#current!);
  }

  /** Is called before the agent, or a wrapper, starts a process. */
  beforeStart(kind: ProcessKind): void {
    const current = this.#current;
    if (current && isJudged({ kind }) && current.beganAt === undefined)
      Object.assign(current, this.#baseline(), { beganAt: now() });
  }

  noteStart(kind: ProcessKind): void {
    const current = this.#count(kind, 1);
    if (!current) return;
    current.width = Math.max(current.width, current.running, current.guests);
    if (current.running > 0) current.end = undefined;
  }

  /** `peakBytes` is the largest resident size of the process, or of any that it has waited for. */
  noteEnd(kind: ProcessKind, peakBytes: number | undefined): void {
    const current = kind === "launcher" ? undefined : this.#count(kind, -1);
    if (!current || current.end) return;
    // A script or a daemon starts tasks that the agent does not count.
    const { tasks, size } = this.pod.settings;
    const hidden = kind === "script" || kind === "daemon" ? Math.ceil(tasks / size) : 0;
    current.footprint.addProcess(peakBytes, Math.max(current.width, hidden));
    if (!isJudged({ kind }) || current.running > 0) return;
    this.#sample(current);
    current.end = { at: now(), cpu: this.pod.cgroup.cpu() };
  }

  /** Tells the lead the figures so far. A pod does so unasked before it leaves. */
  send(round?: number): void {
    const reading = this.#current && this.#read(this.#current);
    if (reading ?? round) this.uplink.lead?.link.send<UsageMessage>({ type: "usage", round, reading });
  }

  #count(kind: ProcessKind, change: number): Measurement | undefined {
    const current = this.#current;
    if (current && isJudged({ kind })) current.running += change;
    else if (current && kind === "guest") current.guests += change;
    return current;
  }

  #baseline(): Pick<Measurement, "since" | "cpuBefore" | "footprint"> {
    const { cgroup } = this.pod;
    return { since: now(), cpuBefore: cgroup.cpu(), footprint: new Footprint(cgroup.memory()) };
  }

  #replace(measurement: Measurement | undefined): void {
    this.#current?.gpus.stop();
    this.#current = measurement;
  }

  /** A young attempt is sampled often, since it may be a short one. Later samples share the agent's wake-up of each second. */
  async #keepSampling(measurement: Measurement): Promise<void> {
    while (this.#current === measurement) {
      const pauseMs = Math.max(50, (now() - measurement.since) / 10);
      await sleep(pauseMs < 1000 ? pauseMs : 1000 - (now() % 1000));
      this.#sample(measurement);
    }
  }

  #sample({ end, footprint }: Measurement): void {
    if (!end) footprint.addSample(this.pod.cgroup.memory());
  }

  #read(measurement: Measurement): Reading {
    const { attempt, cpuBefore, footprint, beganAt, end, gpus } = measurement;
    this.#sample(measurement);
    const cpu = end?.cpu ?? this.pod.cgroup.cpu();
    return {
      attempt,
      cpuMs: cpu.usedMs - cpuBefore.usedMs,
      throttledMs: cpu.throttledMs - cpuBefore.throttledMs,
      recentBytes: footprint.takeRecent(),
      peakBytes: footprint.peak,
      overheadBytes: footprint.overhead,
      setupBytes: footprint.earlierPeak,
      beganMsAgo: beganAt && now() - beganAt,
      endedMsAgo: end && now() - end.at,
      gpu: gpus.use,
    };
  }
}
