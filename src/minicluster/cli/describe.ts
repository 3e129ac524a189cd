import { parseSpec } from "../../schema/parse-spec.ts";
import { duration, paint, printable, table } from "../../terminal/terminal.ts";
import type { View } from "../../terminal/view.ts";
import { queueOf } from "../api/kueue.ts";
import { type StoredMiniCluster, spec as specSchema } from "../api/minicluster.ts";
import type { Spec } from "../api/spec.ts";
import { type Failure, isFinal, type Status } from "../api/status.ts";
import { currentRanks, formatRanges, isUp, leadOf, type Rank } from "../controller/status/ranks.ts";
import { describeEndedResults } from "./files/results.ts";
import { describeUsage } from "./usage/describe.ts";

const listedRanks = 32;

function workAndRest(workMs: number, totalMs: number): string[] {
  return [
    `work ${duration(workMs)}`,
    ...(totalMs > workMs + 5000 ? [`waits ${duration(totalMs - workMs)}`] : []),
  ];
}

/** How long each step of the run took, on one line. The step that is under way is counted until `now`. */
function timeline({ metadata, status }: StoredMiniCluster, now: number): string {
  const end = status?.completionTime ? Date.parse(status.completionTime) : now;
  const steps: [string, keyof Status][] = [
    ["queue", "startTime"],
    ["scheduling", "scheduledTime"],
    ["image", "containersTime"],
    ["join", "readyTime"],
    ["work", "completionTime"],
  ];
  const parts: string[] = [];
  let from = Date.parse(metadata.creationTimestamp ?? "");
  for (const [label, field] of steps) {
    const time = status?.[field];
    const to = Math.max(from, typeof time === "string" ? Date.parse(time) : end);
    const worked = field === "completionTime" && time && status?.usage?.workSeconds;
    // The pods may have stayed after the work, for a download or a hold.
    if (worked) return [...parts, ...workAndRest(worked * 1000, to - from)].join(", ");
    parts.push(`${label} ${duration(to - from)}`);
    if (!time) break;
    from = to;
  }
  return parts.join(", ");
}

/** The rows of the table of ranks: one for each rank, or in a large cluster one for each state. */
function rankRows(ranks: Rank[]): string[][] {
  if (ranks.length <= listedRanks) {
    return ranks.map(({ index, state, pod, detail }) => [
      String(index),
      state,
      pod.metadata.name,
      pod.spec?.nodeName ?? "",
      printable(detail ?? ""),
    ]);
  }
  return [...new Set(ranks.map(({ state }) => state))].map((state) => {
    const group = ranks.filter((rank) => rank.state === state);
    return [
      formatRanges(group.map(({ index }) => index)),
      state,
      `(${group.length})`,
      "",
      printable(group[0]?.detail ?? ""),
    ];
  });
}

/** The task or pod that failed first, and how. */
export function describeCulprit({ task, pod, node, exitCode, signal }: Failure): string {
  const who = [task !== undefined && `task ${task}`, pod && `pod ${pod}`, node && `node ${node}`];
  const how = signal ? `killed by ${signal}` : exitCode !== undefined && `exit code ${exitCode}`;
  return [...who, how].filter(Boolean).join(", ");
}

function failureLines({ output, ...failure }: Failure): string[] {
  const heading = `${paint("red", "failed first:")} ${printable(describeCulprit(failure))}`;
  const lastLines = output?.trimEnd().split("\n") ?? [];
  return [heading, ...lastLines.map((line) => `  ${paint("dim", "|")} ${printable(line)}`)];
}

export function specOf(cluster: StoredMiniCluster): Spec | undefined {
  const parsed = parseSpec(specSchema, cluster.spec);
  return parsed.state === "invalid" ? undefined : parsed.value;
}

/** The columns that `muster status -o wide` adds. A limit of a year or so is the default, and stands for none. */
export function wide(cluster: StoredMiniCluster): ReturnType<NonNullable<View["wide"]>> {
  const spec = specOf(cluster);
  const { runtime, timeLimitSeconds, deadlineSeconds = 0 } = spec ?? {};
  const limit = Math.min(timeLimitSeconds ?? Infinity, deadlineSeconds || Infinity);
  return {
    runtime,
    limit: limit < 31_500_000 ? duration(limit * 1000) : undefined,
    queue: spec && queueOf({ ...cluster, spec }),
  };
}

function fileLines(cluster: StoredMiniCluster, ranks: Rank[]): string[] {
  const { phase, workspace } = cluster.status ?? {};
  const hasDownload = specOf(cluster)?.transfer?.download?.length;
  const results = hasDownload && isFinal(phase) && describeEndedResults(cluster, ranks);
  if (results) return [results.message];
  return workspace ? [`workspace: ${workspace}`] : [];
}

/** See `View.describeHold`. The shell is suggested for the pod that failed. */
export function describeHold(
  { metadata: { name }, status }: StoredMiniCluster,
  where: string,
): string | undefined {
  if (!status?.heldUntil) return undefined;
  const rank = Number(/-(\d+)-\w+$/.exec(status.failure?.pod ?? "")?.[1] ?? 0);
  return [
    `The pods of ${name} are held until ${status.heldUntil}. To look inside, and then to let them go:`,
    `muster shell ${name}${rank ? ` --rank ${rank}` : ""}${where}`,
    `muster release ${name}${where}`,
  ].join("\n  ");
}

/** With no operator, status still has `heldUntil` when the pods have stopped. */
function holdLines({ metadata: { name }, status }: StoredMiniCluster, ranks: Rank[], now: number): string[] {
  const lead = leadOf(ranks);
  if (!status?.heldUntil || !lead || !isUp(lead)) return [];
  const left = duration(Date.parse(status.heldUntil) - now);
  return [
    `${paint("yellow", "held:")} its pods stay until ${status.heldUntil}, for ${left} more; \`muster shell ${name}\` gets in, and \`muster release ${name}\` lets them go`,
  ];
}

/** The lines that `muster status` prints about one MiniCluster. */
export function describeCluster(cluster: StoredMiniCluster, ranks: Rank[], now: number): string[] {
  const { status } = cluster;
  if (!status?.phase) return [];
  const facts = [
    !isFinal(status.phase) && `${status.ready ?? 0} of ${status.size} pods ready`,
    status.exitCode !== undefined && `exit code ${status.exitCode}`,
    `${status.attempts ?? 0} ${status.attempts === 1 ? "attempt" : "attempts"}`,
    status.waitingSince && `waiting for ${duration(now - Date.parse(status.waitingSince))}`,
  ];
  const lines = [facts.filter(Boolean).join(", "), `time: ${timeline(cluster, now)}`];
  lines.push(...[describeUsage(cluster) ?? []].flat());
  if (status.failure) lines.push(...failureLines(status.failure));
  lines.push(...holdLines(cluster, ranks, now), ...fileLines(cluster, ranks));
  for (const { type, message } of status.conditions ?? []) {
    if (type === "Warning" || type === "SizeClamped")
      lines.push(`${paint("yellow", "warning:")} ${printable(message)}`);
  }
  // The Job deletes the workers when the work ends. They are hidden, because they would look like lost pods.
  const shown = currentRanks(ranks).filter(
    ({ pod }) => !(isFinal(status.phase) && pod.metadata.deletionTimestamp),
  );
  if (shown.length > 0)
    lines.push("", table([["RANK", "STATE", "POD", "NODE", "DETAIL"], ...rankRows(shown)]));
  return lines;
}
