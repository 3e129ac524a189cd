import { scalingTable } from "../../../report/scaling.ts";
import { describeOutcome, timeTaken } from "../../../report/text.ts";
import { paint, phaseStyle, printable, table } from "../../../terminal/terminal.ts";
import { elapsedOf } from "../../group/view.ts";
import { needsOf } from "../api/graph.ts";
import { describePoint } from "../api/matrix.ts";
import type { StepChild, StepPhase, StoredScenario } from "../api/status.ts";
import type { Step } from "../api/steps.ts";
import { storedSteps } from "../api/steps.ts";
import { reportOnScenario } from "./report.ts";

/** Draws a Scenario's steps, each indented below those that it waits for. */

const marks: Record<StepPhase, string> = {
  Waiting: "·",
  Pending: "○",
  Running: "●",
  Success: "✓",
  Failed: "✗",
  Deleted: "✓",
  Stopped: "■",
  Skipped: "-",
};

/** A matrix shows this many of its points. Those that have failed or are under way come first. */
const shownPoints = 8;

function depthsOf(steps: Step[]): Map<string, number> {
  const depths = new Map<string, number>();
  for (const { action } of steps)
    depths.set(action.name, Math.max(0, ...needsOf(action).map(({ name }) => (depths.get(name) ?? 0) + 1)));
  return depths;
}

/** A MiniCluster that has ended has the time of its work alone. */
function timeOf(record: StepChild, now: number): string {
  return timeTaken(record.workSeconds) || elapsedOf(record, now);
}

function pointRows({ action, record }: Step, indent: string, now: number): string[][] {
  const started = [...(record.children ?? []).entries()].filter(([, { phase }]) => phase);
  const urgency = ({ phase }: StepChild): number => (phase === "Failed" ? 0 : phase === "Success" ? 2 : 1);
  const chosen = started
    .toSorted(([, a], [, b]) => urgency(a) - urgency(b))
    .slice(0, shownPoints)
    .sort(([a], [b]) => a - b);
  const rows = chosen.map(([index, child]) => [
    `${indent}  ${marks[child.phase as StepPhase]} ${printable(describePoint(action, index)).slice(0, 40)}`,
    "",
    "",
    child.phase ?? "",
    timeOf(child, now),
    printable(describeOutcome(child)),
  ]);
  const more = started.length - chosen.length;
  return more > 0 ? [...rows, [`${indent}    and ${more} more`]] : rows;
}

export function drawGraph(scenario: StoredScenario, now: number): string {
  const steps = storedSteps(scenario);
  const depths = depthsOf(steps);
  const rows = steps.flatMap((step) => {
    const { action, record } = step;
    const indent = "  ".repeat(Math.min(depths.get(action.name) ?? 0, 8));
    const [child] = action.matrix ? [] : (record.children ?? []);
    const isOwnStory = child?.phase === record.phase && record.phase !== "Pending";
    const row = [
      `${indent}${marks[record.phase]} ${action.name}`,
      record.system ? "(system)" : action.action,
      [...new Set(needsOf(action).map(({ name }) => name))].join(", ").slice(0, 40),
      record.phase,
      timeOf(child?.workSeconds === undefined ? record : child, now),
      printable(isOwnStory ? describeOutcome(child) : (record.message ?? "")),
    ];
    return [row, ...(action.matrix ? pointRows(step, indent, now) : [])];
  });
  const [heading, ...lines] = table([["STEP", "ACTION", "AFTER", "PHASE", "TIME", "DETAIL"], ...rows]).split(
    "\n",
  );
  const styleOf = (phase = ""): Parameters<typeof paint>[0] =>
    ["Waiting", "Skipped", "Stopped", ""].includes(phase)
      ? "dim"
      : phaseStyle(phase === "Deleted" ? "Success" : phase);
  return [
    heading,
    ...lines.map((line, index) => line.replace(/\S/, (mark) => paint(styleOf(rows[index]?.[3]), mark))),
  ].join("\n");
}

/** The graph, and below it the speed-ups of each scaling study. */
export function drawResults(scenario: StoredScenario, now: number): string {
  const { sweeps = [] } = reportOnScenario(scenario, now);
  return [drawGraph(scenario, now), ...sweeps.flatMap((sweep) => scalingTable(sweep) ?? [])].join("\n\n");
}
