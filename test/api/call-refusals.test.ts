import { expect, it } from "vitest";
import { calls } from "../../src/frisbee/call/api/call.ts";
import { checkers } from "../../src/kinds.ts";
import { examine } from "../../src/manifests/load.ts";
import { frisbeeManifest, onDb, onWeb, selector } from "../support/frisbee-site.ts";
import { client } from "../support/site.ts";

const plain = { callable: "x", services: ["db"] };

it.each([
  ["no services", { ...plain, services: [] }, /services/],
  [
    "two kinds of target",
    { ...onWeb("true"), services: ["db"] },
    /exactly one of services, selector and miniCluster/,
  ],
  ["no command", { services: ["db"] }, /exactly one of callable and command/],
  ["a callable in a plain pod", { selector, callable: "x" }, /only services have callables/],
  ["a container for a callable", { ...plain, container: "main" }, /container goes with command/],
  ["an empty selector", { ...onWeb("true"), selector: { matchLabels: {} } }, /would choose every pod/],
  ["too few patterns", onDb(2, "true", { expect: [{}] }), /an entry for each of services/],
  ["two patterns for a selector", onWeb("true", { expect: [{}, {}] }), /or else just one/],
  [
    "a pattern for merged stderr",
    onWeb("true", { mergeStderr: true, expect: [{ stderr: "x" }] }),
    /leaves nothing/,
  ],
  [
    "retryUnknown with no retries",
    { ...plain, retryUnknown: true, retries: 0 },
    /needs retries of 1 or more/,
  ],
  [
    "a time to live for a Call that repeats",
    { ...plain, ttlSecondsAfterFinished: 0, repeat: { cron: "@daily" } },
    /never ends, so it has no time to live/,
  ],
  ["a timeout in days", { ...plain, timeout: "2d" }, /timeout/],
  ["no policy", { ...plain, schedule: { sequential: false } }, /exactly one of sequential, cron/],
  [
    "two policies",
    { ...plain, schedule: { sequential: true, cron: "@daily" } },
    /exactly one of sequential, cron/,
  ],
  ["an empty event", { ...plain, schedule: { event: {} } }, /event needs one of/],
  [
    "the default distribution",
    { ...plain, schedule: { timeline: { total: "1m", distribution: { name: "default" } } } },
    /no meaning/,
  ],
  ["promql beside state", { ...plain, suspendWhen: { state: "true", promql: "up" } }, /cannot be combined/],
  ["pick among Services", { ...plain, pick: "one" }, /pick goes with selector/],
  ["notReady among Services", { ...plain, notReady: "Skip" }, /notReady goes with selector/],
  ["no tolerance", { ...plain, tolerate: { failedJobs: 0 } }, /failedJobs/],
])("the API server and the CLI refuse a Call with %s", async (_, spec, message) => {
  const text = JSON.stringify(frisbeeManifest("Call", "c", spec));
  expect(examine(checkers, [{ name: "f", text }]).diagnostics[0].message).toMatch(message);
  await expect(
    client.create(calls, { metadata: { name: "c", namespace: "default" }, spec }, { dryRun: "All" }),
  ).rejects.toThrow(message);
});
