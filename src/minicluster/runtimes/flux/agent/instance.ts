import type { AttemptPlan, Review } from "../../../../agent/decide/lead.ts";
import type { Verdict } from "../../../../agent/decide/verdict.ts";
import type { Pod } from "../../../../agent/pod.ts";
import type { LeadRole } from "../../../../agent/roles.ts";
import type { Launcher } from "../../../../agent/runtime.ts";
import type { SharedSteps } from "../../../../agent/sharing/steps.ts";
import { exists } from "../../../../agent/system/files.ts";
import { now, poll } from "../../../../agent/system/loop.ts";
import type { Introduction, Variables } from "../../../../protocol/link.ts";
import { readMpiError } from "../../launching/linked-mpi.ts";
import type { Broker } from "./broker.ts";
import { Drainer } from "./drain.ts";
import { parseIdset } from "./idset.ts";
import { hasJobLostWorker } from "./losses.ts";
import type { Program } from "./program.ts";
import { fluxPathsOf, fluxSettingsOf } from "./settings.ts";

/** What the workers have said of themselves, by rank. */
export interface WorkerStates {
  joined: Set<number>;
  used: Set<number>;
}

export interface InstanceParts {
  broker: Broker;
  program: Program;
  workers: WorkerStates;
  /** What Flux gives its initial program. */
  environment: Variables;
  /** It is set if the jobs of a launcher script share the working directory. */
  steps: SharedSteps | undefined;
}

/** A Flux instance that is up, in which the lead runs one attempt after another. */
export class Instance implements Launcher {
  /** Whether the user has shut the instance down, or the broker has panicked. Both send the same signal. */
  isShutDown = false;
  hasPanicked = false;
  readTaskError = readMpiError;
  readonly #pod: Pod;
  readonly #drainer: Drainer;
  #attemptBegan = 0;

  constructor(
    private readonly role: LeadRole,
    private readonly parts: InstanceParts,
  ) {
    this.#pod = role.pod;
    this.#drainer = new Drainer(role.pod, role.hub, parts.broker);
  }

  /** Flux loads Fluxion by itself only if both are installed under one prefix, which is not so in a view. */
  async chooseScheduler(): Promise<void> {
    const { broker } = this.parts;
    const { simple } = fluxSettingsOf(this.#pod.settings);
    const [resource, qmanager] = ["resource", "qmanager"].map(
      (name) => `${fluxPathsOf(this.#pod.settings).view}/lib/flux/modules/sched-fluxion-${name}.so`,
    );
    if (!simple && !exists(qmanager!)) return;
    const module = async (...args: string[]): Promise<boolean> =>
      (await broker.flux(["module", ...args], 120)).code === 0;
    const { stdout: loaded } = await broker.flux(["module", "list"]);
    if (!loaded.includes(simple ? "sched-fluxion-qmanager" : "sched-simple")) return;
    if (!simple) {
      await module("remove", "sched-simple");
      if ((await module("load", resource!)) && (await module("load", qmanager!))) return;
      this.#pod.say("the view's Fluxion did not load; using the simple scheduler");
    }
    for (const name of ["qmanager", "feasibility", "resource"])
      await module("remove", "-f", `sched-fluxion-${name}`);
    await module("load", "sched-simple");
  }

  /** After a shrink, a rerun that asked for as many pods as before would wait for ever. */
  async plan(_: Introduction[], attempt: number): Promise<AttemptPlan> {
    const pods = (): number => Math.min(this.#pod.settings.size, this.#pod.wantedSize ?? Infinity);
    if (attempt > 1) {
      await this.parts.broker.flux(["cancel", "--all"]);
      // Fluxion may refuse a job that needs a rank that is down, instead of queueing it.
      await poll(
        async () =>
          (await this.#countSteadyPods()) >= Math.min(fluxSettingsOf(this.#pod.settings).quorum, pods()),
        500,
      );
    }
    await this.parts.steps?.beginAttempt();
    this.#attemptBegan = now();
    return this.parts.program.plan(pods(), attempt, this.parts.environment);
  }

  async review(verdict: Verdict): Promise<Review> {
    const ofSteps = await this.parts.steps?.endAttempt();
    return { ...(await this.#reviewJobs(verdict)), ...ofSteps };
  }

  async #reviewJobs({ outcome, mayBeLost }: Verdict): Promise<Review> {
    const { broker, program } = this.parts;
    const { mode } = this.#pod.settings;
    if (this.hasPanicked) return { isInterrupted: true };
    // Without the wrapper, only Flux knows that it stopped tasks which then exited with 0.
    if (outcome === "success" && (mode !== "submit" || program.isWrapped)) return {};
    const { code, result, type, note } = await this.#lastJob();
    if (outcome === "success" && !/^(FAILED|CANCELED|TIMEOUT)$/.test(result)) return {};
    if (code !== 0 && (await broker.flux(["getattr", "rank"])).code !== 0) return { isInterrupted: true };
    if (this.isShutDown) return { hasFailed: true, note: "the instance was shut down" };
    const isTelling =
      type === "deadlock" ||
      (mode !== "launcher" && type !== "task-failed" && !["-", "PMI_Abort: aborted"].includes(note));
    const isLost =
      (mayBeLost ?? true) &&
      outcome !== "lost" &&
      (await hasJobLostWorker(broker, this.#pod, this.#attemptBegan, this.#drainer.grownAt));
    return { hasFailed: true, isLost, note: isTelling ? note : undefined };
  }

  unusedRanks(): number[] {
    const { joined, used } = this.parts.workers;
    return [...joined].filter((rank) => !used.has(rank)).sort((a, b) => a - b);
  }

  /** Finds out why the broker has begun to shut down, and passes that on as a terminal would. */
  async takeShutdown(): Promise<void> {
    const { stdout } = await this.parts.broker.flux(["dmesg"], 10);
    this.hasPanicked = stdout
      .split("\n")
      .slice(-100)
      .some((line) => / broker\.(crit|alert|emerg)\[0\]/.test(line));
    this.isShutDown = true;
    if (!this.hasPanicked) this.role.coordinator.handle({ type: "shutdown" });
    this.role.runner.hangUpScripts();
  }

  /** How the latest job has ended, and the exit code of the command that asked. */
  async #lastJob(): Promise<{ code: number; result: string; type: string; note: string }> {
    const format = "{result}|{exception.type}|{exception.note}";
    const { code, stdout } = await this.parts.broker.flux(["jobs", "-a", "-c", "1", "-no", format]);
    const [, result = "", type = "", note = ""] = /^(.*?)\|(.*?)\|(.*)/.exec(stdout) ?? [];
    return { code, result, type, note };
  }

  /** How many pods are up, or 0 while Flux still counts one that is leaving or has died. */
  async #countSteadyPods(): Promise<number> {
    const { broker, workers } = this.parts;
    const up = parseIdset((await broker.flux(["resource", "list", "-s", "up", "-no", "{ranks}"])).stdout);
    const isSteady = (rank: number): boolean =>
      this.role.coordinator.lead.ready.has(rank) && workers.joined.has(rank);
    return up.every((rank) => rank === 0 || rank >= this.#pod.settings.maxSize || isSteady(rank))
      ? up.length
      : 0;
  }
}
