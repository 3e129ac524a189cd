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
