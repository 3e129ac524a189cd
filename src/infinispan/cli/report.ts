import { withRuns } from "../../repeat/report.ts";
import { basicReport } from "../../report/report.ts";
import { batches, reasonOf } from "../api/batch.ts";
import { isParent } from "../api/spec.ts";

export const batchReporter = withRuns(
  batches,
  ({ spec }) => isParent(spec),
  (batch, now) =>
    basicReport(batches.kind, batch, now, { reason: reasonOf(batch), output: batch.status?.output }),
);
