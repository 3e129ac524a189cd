import { expect, it } from "vitest";
import { describeEndedResults } from "./results.ts";

it.each([
  ["no checkpoints", {}, /lost with the pods; .*--checkpoint/],
  [
    "checkpoints",
    { checkpointSeconds: 2 },
    /no results, since the pods ended before their workspace was up$/,
  ],
])("a job with %s that has lost its results before it had a workspace is told why", (_, more, message) => {
  const spec = {
    runtime: "plain",
    size: 1,
    containers: [{ image: "a", command: "b" }],
    transfer: { download: ["out"], ...more },
  };
  const cluster = { metadata: { name: "c" }, spec, status: { attempts: 1, results: "lost" } };
  expect(describeEndedResults(cluster, [])).toEqual({
    isLost: true,
    message: expect.stringMatching(message),
  });
});
