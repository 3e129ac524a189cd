import { expect, it } from "vitest";
import { summarize } from "./phase.ts";

it("a pod that the Job deletes at its deadline is no unknown outcome, even before the Job has failed", () => {
  const conditions = [{ type: "FailureTarget", status: "True", reason: "DeadlineExceeded" }];
  const pod = { metadata: { deletionTimestamp: "2026-01-01T00:00:00Z" }, status: { phase: "Failed" } };
  expect(summarize({ metadata: {}, status: { conditions } }, pod, {}).reason).toBe("DeadlineExceeded");
});
