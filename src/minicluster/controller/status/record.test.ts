import { expect, it } from "vitest";
import { planOf } from "../../../../test/support/plans.ts";
import { pod, ready } from "../../../../test/support/pod-states.ts";
import { ranksOf } from "./ranks.ts";
import { recordOf } from "./record.ts";

const digest = `sha256:${"ab".repeat(32)}`;
const specOf = (main, more) =>
  planOf({ runtime: "plain", containers: [{ image: "app", ...main }], ...more }).spec;

it.each([
  ["python:3.13", `docker.io/library/python@${digest}`, `python:3.13@${digest}`],
  [
    "example.com:5000/a/b",
    `docker-pullable://example.com:5000/a/b@${digest}`,
    `example.com:5000/a/b@${digest}`,
  ],
  ["mine:dev", digest, undefined],
  ["mine:dev", `docker.io/library/import-2026@${digest}`, undefined],
])(
  "%s that ran as %s is pinned only if a registry has that digest, and outlasts its pod",
  (image, imageID, pinnedImage) => {
    const spec = specOf({ image, command: "true" });
    const record = recordOf({ metadata: {} }, spec, ranksOf([pod(0, { ...ready, imageID })]));
    expect(record).toEqual({ image, imageDigest: digest, pinnedImage });
    expect(recordOf({ metadata: {}, status: { record } }, spec, [])).toEqual(record);
  },
);

it("the digest of the inputs follows each of them, and is unset until all have arrived", () => {
  const digestFor = (rawScript, upload, stdin) => {
    const annotations = { "muster/upload-digest": upload, "muster/stdin-digest": stdin };
    const spec = specOf({ commands: { rawScript } }, { transfer: { upload: true }, stdin: "file" });
    return recordOf({ metadata: { annotations } }, spec, []).inputsDigest;
  };
  const digests = ["abc", "xbc", "axc", "abx", "abc"].map((inputs) => digestFor(...inputs));
  expect(new Set(digests).size).toBe(4);
  expect([digestFor("a", undefined, "c"), digestFor("a", "b", undefined)]).toEqual([undefined, undefined]);
});
