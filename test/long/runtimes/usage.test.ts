import { describe } from "vitest";
import { runtimes } from "../../support/fixtures.ts";
import { expectCostOf, timedTask } from "../../support/known-cost.ts";
import { running } from "../../support/script.ts";

describe.concurrent.each(runtimes)("under %s", (_, spec, test) => {
  test("CPU time and peak memory are those that GNU time measures, to a tenth", async ({ site }) => {
    const container = running(site, `${timedTask} 2>/tmp/cost; cat /tmp/cost >>measured`);
    const { usage } = await site.complete(spec(container, { size: 2, tasks: 2 }));
    expectCostOf(usage, site.lines("measured").join("\n"));
  });
});
