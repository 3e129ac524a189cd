import { controllerOf } from "../../../controller/ownership.ts";
import { withRuns } from "../../../repeat/report.ts";
import { basicReport, type Outcome, type Report, timeAtWork, timingOf } from "../../../report/report.ts";
import { withTrimmedNumbers } from "../../../report/text.ts";
import { jobName } from "../../names.ts";
import { calls, type StoredCall } from "../api/call.ts";

/** A job that was cancelled because another failed is no failure of its own. */
function jobsOf({ metadata, status }: StoredCall, now: number): (Outcome & { target: string })[] {
  return (status?.results ?? []).map((result, index) => {
    const { target, reason, message, exitCode, startTime, completionTime, stdout, stderr } = result;
    const { phase = status?.completionTime ? "Skipped" : "Waiting", attempts = Number(!!startTime) } = result;
    const creationTime = startTime && metadata.creationTimestamp;
    return {
      ...{ name: jobName(metadata.name, index), target, phase: reason === "Cancelled" ? "Stopped" : phase },
      ...{
        reason,
        message,
        exitCode,
        attempts,
        ...timingOf({ creationTime, startTime, completionTime }, now),
      },
      output: [stdout?.trimEnd(), stderr?.trimEnd()].filter(Boolean).join("\n") || undefined,
      outputs: withTrimmedNumbers(result.outputs),
    };
  });
}

function reportOnCall(call: StoredCall, now: number): Report {
  const jobs = jobsOf(call, now);
  const [startTime] = jobs.flatMap((job) => job.startTime ?? []).sort();
  const report = basicReport(calls.kind, call, now, { startTime, workSeconds: timeAtWork(jobs) });
  // A run is one row of its parent's report, so it takes these from the job that says most about it.
  const { output, outputs } =
    jobs.find(({ phase }) => phase === "Failed") ?? (jobs.length === 1 ? jobs[0]! : {});
  return {
    ...report,
    whole: { ...report.whole, ...(controllerOf(call)?.kind === calls.kind && { output, outputs }) },
    data: { jobs },
    noun: "job",
    typeHeading: "target",
    parts: jobs.map((job) => ({
      ...job,
      label: job.name,
      keys: { job: job.name, target: job.target },
      type: job.target,
      isTolerated: job.phase === "Failed" && call.status?.phase === "Success",
    })),
  };
}

export const callReporter = withRuns(calls, ({ spec }) => !!spec?.repeat, reportOnCall);
