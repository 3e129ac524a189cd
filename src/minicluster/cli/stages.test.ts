import { expect, it } from "vitest";
import { at, earlierJob, failedJob, stored } from "../../../test/support/stored-work.ts";
import { stagesOf } from "./stages.ts";

const { usage } = failedJob.status;
const changed = (fields) => ({ ...failedJob, status: { ...failedJob.status, ...fields } });

it.each([
  ["has no status", stored("c", {}), "Queue 200"],
  [
    "waits for its image",
    stored("c", {}, { startTime: at(1), scheduledTime: at(3) }),
    "Queue 1, Scheduling 2, Image 197",
  ],
  ["was stored with no usage", earlierJob, "Queue 20, Scheduling 2, Image 6, Join 2, Work 160"],
  [
    "ran twice, and waited for a download",
    failedJob,
    "Queue 20, Scheduling 2, Image 6, Join 2, Attempt 1 30, Until attempt 2 10, Attempt 2 60, After the work 60",
  ],
  [
    "was resumed",
    changed({ startTime: at(65), readyTime: at(70) }),
    "Before the work 30, Attempt 1 30, Until attempt 2 10, Attempt 2 60, After the work 60",
  ],
  [
    "is suspended",
    stored("c", {}, { phase: "Suspended", usage: { attempts: [usage.attempts[0]] } }),
    "Before the work 30, Work 30, Suspended 140",
  ],
])("the time of a job that %s is all accounted for", (_, cluster, expected) => {
  const stages = stagesOf(cluster, cluster.status?.usage, Date.parse(at(200)));
  expect(stages.map(({ label, from, to }) => `${label} ${(to - from) / 1000}`).join(", ")).toBe(expected);
});
