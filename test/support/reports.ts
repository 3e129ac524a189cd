import { kinds } from "../../src/kinds.ts";
import { formatReport } from "../../src/report/formats.ts";
import { at } from "./stored-work.ts";

const now = Date.parse(at(3.5 * 86_400));

/** The runs of a parent are all that a report of ended work looks up, and here they have gone. */
const emptyCluster = { list: async () => [] };

/** What `muster report` prints for a stored object. `test/api/report.test.ts` runs the command itself. */
export async function reportText(kindName, object, format) {
  const reporter = await kinds.find(({ name }) => name === kindName).loadReporter();
  return formatReport(await reporter.reportOf(object, now, emptyCluster), format, now);
}
