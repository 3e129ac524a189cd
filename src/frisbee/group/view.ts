import type { Resource } from "../../kube/resources.ts";
import { followProgress } from "../../terminal/progress.ts";
import { duration, print, printable, table } from "../../terminal/terminal.ts";
import type { View } from "../../terminal/view.ts";
import type { ChildRecord } from "../children.ts";
import { exitCodeOf } from "../jobs/outcome.ts";
import { count } from "../jobs/phase.ts";
import { timingOfJobs } from "../jobs/timing.ts";
import { jobName } from "../names.ts";
import type { StoredGroup } from "./api/group.ts";

/** How long a child has worked, or has waited if its work never began. */
export function elapsedOf({ creationTime, startTime, completionTime }: ChildRecord, now: number): string {
  const from = startTime ?? creationTime;
  return from ? duration((completionTime ? Date.parse(completionTime) : now) - Date.parse(from)) : "";
}

function jobTable({ metadata, status }: StoredGroup, now: number): string {
  const rows = (status?.results ?? []).map((record, index) => [
    jobName(metadata.name, index),
    record.phase ?? (status?.completionTime ? "NotStarted" : "Queued"),
    elapsedOf(record, now),
    printable(record.message?.split("\n", 1)[0] ?? ""),
  ]);
  return table([["JOB", "PHASE", "TIME", "MESSAGE"], ...rows]);
}

export function groupView(resource: Resource<StoredGroup>, jobs: Resource): View<StoredGroup> {
  const showResult = (last: StoredGroup): Promise<void> =>
    Promise.resolve(last.status?.results && print(jobTable(last, Date.now())));
  return {
    resource,
    canSuspend: true,
    follow: (group, options) => followProgress(resource, group, options, { showResult }),
    exitCode: exitCodeOf,
    timing: ({ status }) => ({
      ...timingOfJobs(status, status?.results ?? []),
      childrenToCome: status?.results?.filter(({ phase }) => !phase).length,
    }),
    fraction: ({ status: { results } = {} }) =>
      results ? `${count(results, "Success")}/${results.length}` : "",
    describe: (group, _pods, now) => (group.status?.results ? ["", jobTable(group, now)] : []),
    logs: {
      partsOf: ({ metadata, status }) =>
        (status?.results ?? []).flatMap(({ phase }, index) =>
          phase ? [{ address: `${jobs.kind.toLowerCase()}/${jobName(metadata.name, index)}` }] : [],
        ),
    },
  };
}
