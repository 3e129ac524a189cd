import { isOwnedBy } from "../controller/ownership.ts";
import { ignoring } from "../kube/errors.ts";
import type { Resource } from "../kube/resources.ts";
import {
  basicReport,
  type Fact,
  hasSucceeded,
  type Outcome,
  type Report,
  type Reporter,
  timingOf,
} from "../report/report.ts";
import { writtenTime } from "../report/text.ts";
import type { Repeatable, RunsStatus } from "./api.ts";

/** The report of a kind whose objects may be parents. A parent's parts are its runs. */

function figuresOf({ health, lastSuccessTime, nextScheduleTime }: RunsStatus, runs: Outcome[]): Fact[] {
  const at = (label: string, time: string | undefined): Fact[] => {
    const [date, ...clock] = time ? writtenTime(Date.parse(time)).split(" ") : [];
    return time ? [{ label, value: clock.join(" "), note: date }] : [];
  };
  return [
    ...(health ? [{ label: "Health", value: health }] : []),
    {
      label: "Runs that succeeded",
      value: `${runs.filter(hasSucceeded).length} of ${runs.length}`,
      note: "of those that are kept",
    },
    ...at("Last success", lastSuccessTime),
    ...at("Next run", nextScheduleTime),
  ];
}

/** A run says more of itself than its parent remembers, such as its output and when its work began. */
export function withRuns<T extends Repeatable & { spec?: { repeat?: object } }>(
  resource: Resource<T>,
  isParent: (object: T) => boolean,
  reportOnRun: (run: T, now: number) => Report,
): Reporter<T> {
  return {
    async reportOf(object, now, client) {
      if (!isParent(object)) return reportOnRun(object, now);
      const { metadata, spec, status = {} } = object;
      const all = await client.list(resource, { namespace: metadata.namespace }).catch(ignoring(403));
      const runs = (status.runs ?? []).map(({ scheduledTime, startTime, ...run }) => {
        const found = all?.find((each) => each.metadata.name === run.name && isOwnedBy(each, object));
        const times = { creationTime: startTime, completionTime: run.completionTime };
        const remembered = {
          ...run,
          phase: run.phase ?? "Pending",
          ...timingOf(times, now),
          waitSeconds: undefined,
        };
        return { ...(found ? reportOnRun(found, now).whole : remembered), scheduledTime };
      });
      const { health, lastSuccessTime, nextScheduleTime } = status;
      return {
        ...basicReport(resource.kind, object, now, { reason: reportOnRun(object, now).whole.reason }),
        data: { health, lastSuccessTime, nextScheduleTime, runs },
        isEndless: !!spec?.repeat,
        figures: figuresOf(status, runs),
        noun: "run",
        typeHeading: "scheduled",
        parts: runs.map((run) => ({
          ...run,
          label: run.name,
          keys: { run: run.name, scheduledTime: run.scheduledTime },
          type: run.scheduledTime,
        })),
      };
    },
  };
}
