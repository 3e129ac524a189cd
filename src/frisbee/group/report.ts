import type { Resource } from "../../kube/resources.ts";
import { basicReport, type Reporter, timeAtWork, timingOf } from "../../report/report.ts";
import { jobName } from "../names.ts";
import type { StoredGroup } from "./api/group.ts";

/** The report of a Cluster or a Cascade, whose parts are its jobs. */
export function groupReporter({ kind }: Resource, { areFaults = false } = {}): Reporter<StoredGroup> {
  return {
    reportOf(group, now) {
      const { metadata, status } = group;
      const jobs = (status?.results ?? []).map((record, index) => {
        const { phase = status?.completionTime ? "Skipped" : "Waiting", reason, message } = record;
        return { name: jobName(metadata.name, index), phase, reason, message, ...timingOf(record, now) };
      });
      return {
        ...basicReport(kind, group, now, { workSeconds: timeAtWork(jobs) }),
        data: { jobs },
        noun: "job",
        parts: jobs.map((job) => ({
          ...job,
          label: job.name,
          keys: { job: job.name },
          isFault: areFaults,
          isTolerated: job.phase === "Failed" && status?.phase === "Success",
        })),
      };
    },
  };
}
