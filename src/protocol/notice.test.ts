import { expect, it } from "vitest";
import { parseNotice } from "./notice.ts";

it("a field that cannot be read is ignored, and another probe's failure is no notice", () => {
  expect(
    parseNotice(
      "Readiness probe failed: muster notice, not a failure: attempts=x endedTasks=1,3-5 quietSince=9 new=1",
    ),
  ).toEqual({ endedTasks: "1,3-5", quietSince: 9000 });
  expect(parseNotice("Readiness probe failed: attempts=3")).toBeUndefined();
});
