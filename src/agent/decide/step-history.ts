import type { StepRecord, TaskEnding } from "../../protocol/job-steps.ts";
import type { Report } from "../../protocol/report.ts";

/** The ending that gives a step its exit code: that by the highest signal, or else that with the highest code, as in Slurm. */
export function worseEnding(first: TaskEnding | undefined, second: TaskEnding): TaskEnding {
  const weightOf = ({ code, isSignal }: TaskEnding): number => code + (isSignal ? 256 : 0);
  return first && weightOf(first) >= weightOf(second) ? first : second;
}

/** A report has room for this many steps. The first that failed are kept, since later failures often follow from those. */
const mostSteps = 25;
const mostFailures = 10;

/** Remembers a bounded number of an attempt's steps, and counts all. */
export class StepHistory<Step extends { record: StepRecord; hasEnded: boolean }> {
  readonly steps: Step[] = [];
  count = 0;
  readonly #firstFailures = new Set<Step>();
  #failedCount = 0;

  begin(step: Step): void {
    this.count++;
    this.steps.push(step);
    this.#forgetOldest();
  }

  end(step: Step): void {
    if (step.record.exitCode && ++this.#failedCount <= mostFailures) this.#firstFailures.add(step);
    this.#forgetOldest();
  }

  get report(): Pick<Report, "steps" | "stepCount" | "failedStepCount"> {
    const steps = this.steps.slice(0, mostSteps).map(({ record }) => record);
    return { steps, stepCount: this.count, failedStepCount: this.#failedCount };
  }

  /** A step that is running is never forgotten, because it may yet fail. */
  #forgetOldest(): void {
    const at = this.steps.findIndex((step) => step.hasEnded && !this.#firstFailures.has(step));
    if (this.steps.length > mostSteps && at >= 0) this.steps.splice(at, 1);
  }
}
