import { expect, it } from "vitest";
import { parseReport } from "./report.ts";

it("a report is read as far as it can be, whichever version wrote it", () => {
  expect(parseReport("attempts=2\nbegan=5\nexitCode=0\nmessage=a=b\nreason=HookFailed\n")).toEqual({
    attempts: 2,
    began: 5,
    exitCode: 0,
    message: "a=b",
    reason: "HookFailed",
  });
  expect(parseReport("exitCode=3\nreason=FromTheFuture\nlater=2\nattempts=\nnoise")).toEqual({ exitCode: 3 });
});
