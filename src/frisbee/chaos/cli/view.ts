import { basicReport, type Reporter } from "../../../report/report.ts";
import { followProgress } from "../../../terminal/progress.ts";
import { print, printable } from "../../../terminal/terminal.ts";
import type { View } from "../../../terminal/view.ts";
import { describeStatus } from "../../../terminal/view.ts";
import { exitCodeOf } from "../../jobs/outcome.ts";
import type { StoredChaos } from "../api/chaos.ts";
import { chaosObjects } from "../api/chaos.ts";

export const chaosView: View<StoredChaos> = {
  resource: chaosObjects,
  follow: (chaos, options) => followProgress(chaosObjects, chaos, options, {}),
  exitCode: exitCodeOf,
  describe: () => [],
  logs: (_, chaos) => Promise.resolve(print(printable(describeStatus(chaos)))),
};

export const chaosReporter: Reporter<StoredChaos> = {
  reportOf(chaos, now) {
    const report = basicReport(chaosObjects.kind, chaos, now);
    const { name } = report.whole;
    const victims = chaos.status?.victims?.map((victim) => victim.name);
    return {
      ...report,
      data: { victims },
      own: { ...report.whole, label: name, keys: { name }, isFault: true },
      tables: victims && [
        { title: "Chosen to be killed", rows: [["Pod"], ...victims.map((victim) => [victim])] },
      ],
    };
  },
};
