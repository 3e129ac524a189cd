import { messageOf } from "../../kube/errors.ts";
import { basicReport, type Outcome, type Report, type Reporter, timingOf } from "../../report/report.ts";
import { timeTaken, withTrimmedNumbers } from "../../report/text.ts";
import { counted } from "../../terminal/meter.ts";
import { printStderr } from "../../terminal/terminal.ts";
import { miniClusters, type StoredMiniCluster } from "../api/minicluster.ts";
import type { Usage } from "../api/usage.ts";
import { describeCulprit } from "./describe.ts";
import { stagesOf, workBeganAt } from "./stages.ts";
import { currentUsage } from "./usage/current.ts";
import { describeUsage } from "./usage/describe.ts";
import { reportOnUsage } from "./usage/report.ts";

function stepsOf(
  { status }: StoredMiniCluster,
  now: number,
): (Outcome & { id: number; tasks: number; pods: number })[] {
  return (status?.steps ?? []).map(({ id, name, tasks, pods, startTime, seconds, exitCode }) => {
    const completionTime =
      startTime && new Date(Date.parse(startTime) + Math.round(1000 * seconds)).toISOString();
    return {
      ...{ id, name, tasks, pods, exitCode },
      phase: exitCode === undefined ? "Stopped" : exitCode ? "Failed" : "Succeeded",
      message: exitCode ? `it exited with ${exitCode}` : undefined,
      ...timingOf({ startTime, completionTime, workSeconds: seconds }, now),
    };
  });
}

function remarksOn(cluster: StoredMiniCluster, usage: Usage | undefined): string[] {
  const { attempts = 0, steps = [], stepCount = 0 } = cluster.status ?? {};
  const line = describeUsage(cluster, usage);
  const remarks = [
    line && `It ${line}.`,
    !usage && attempts > 0 && "Its use of CPU and memory was not recorded.",
    stepCount > steps.length &&
      `Only ${steps.length} of its ${stepCount} steps are kept: the first that failed, and the latest.`,
  ];
  return remarks.flatMap((remark) => remark || []);
}

function reportOnCluster(cluster: StoredMiniCluster, usage: Usage | undefined, now: number): Report {
  const { status } = cluster;
  const { exitCode, attempts = 0, failure, outputs, size, stepCount } = status ?? {};
  const report = basicReport(miniClusters.kind, cluster, now, {
    ...{ exitCode, attempts, output: failure?.output, outputs: withTrimmedNumbers(outputs) },
    ...{ startTime: workBeganAt(status, usage), workSeconds: usage?.workSeconds },
    ...{ cpuSeconds: usage?.cpuSeconds, peakMemoryBytes: usage?.peakMemoryBytes },
  });
  const { whole } = report;
  const [steps, stages, used] = [
    stepsOf(cluster, now),
    stagesOf(cluster, usage, now),
    usage && reportOnUsage(cluster, usage),
  ];
  return {
    ...report,
    data: { size, failure, usage, steps, stepCount },
    noun: "step",
    own: {
      ...whole,
      label: whole.name,
      keys: { name: whole.name, step: "" },
      note: failure && describeCulprit(failure),
    },
    parts: steps.map((step) => ({
      ...step,
      label: `step ${step.id} (${step.name})`,
      keys: { name: step.name, step: String(step.id) },
      note: `${counted(step.tasks, "task")} in ${counted(step.pods, "pod")}`,
      isTolerated: step.phase === "Failed" && whole.phase === "Succeeded",
    })),
    figures: [
      {
        label: "Work",
        value: timeTaken(whole.workSeconds) || "none",
        note: attempts > 1 ? `in ${attempts} attempts` : undefined,
      },
      {
        label: "Wait",
        value: timeTaken(whole.waitSeconds),
        note: size ? `until ${counted(size, "pod")} had started` : undefined,
      },
      ...(used?.figures ?? []),
    ],
    remarks: remarksOn(cluster, usage),
    stages,
    activity: used?.activity,
    tables: used?.tables,
  };
}

export const miniClusterReporter: Reporter<StoredMiniCluster> = {
  async reportOf(cluster, now, client) {
    // Asking a running lead takes the right to exec, and the rest of the report is of use without that.
    const usage = await currentUsage(client, cluster).catch((error: unknown) => {
      printStderr(`muster: the pods' usage so far cannot be read: ${messageOf(error)}`);
      return cluster.status?.usage;
    });
    return reportOnCluster(cluster, usage, now);
  },
};
