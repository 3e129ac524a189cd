import type { Pod } from "../../kube/objects.ts";
import { parseReport } from "../../protocol/report.ts";
import { mainContainerStatus } from "../controller/status/ranks.ts";

/** How many lines a lead has written. One that was killed, or that still runs, gives only a lower bound. */
export interface LineCount {
  lines: number;
  isExact: boolean;
}

/** The count in the report of a lead that has ended. */
export function reportedLines(pod: Pod): LineCount {
  const { lines, linesSoFar } = parseReport(mainContainerStatus(pod)?.state?.terminated?.message);
  return { lines: lines ?? linesSoFar ?? 0, isExact: lines !== undefined };
}

/** Says how many lines the kubelet has dropped from a log, or nothing if it has dropped none. */
export function describeRotation(pod: Pod, written: LineCount, read: number): string | undefined {
  if (written.lines <= read) return undefined;
  const missing = written.lines - read;
  const amount = written.isExact ? `${missing} of the ${written.lines}` : `at least ${missing}`;
  return `${amount} lines of ${pod.metadata.name} are missing from its log; the kubelet drops the start of a long log, and may cut a line there`;
}

export function describeUnknownLines(count: number): string {
  return `it is not known which tasks wrote ${count} of the lines; logging.directory keeps a file for each task`;
}
