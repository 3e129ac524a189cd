import { expect, test } from "vitest";
import { calls } from "../../src/frisbee/call/api/call.ts";
import { scenarios } from "../../src/frisbee/scenario/api/status.ts";
import { configMaps } from "../../src/kube/resources.ts";
import { miniClusters } from "../../src/minicluster/api/minicluster.ts";
import { objectNameOf, temporaryNameOf } from "../../src/workspace/api/names.ts";
import { muster } from "../support/cli.ts";
import { clusterTest } from "../support/fixtures.ts";
import { endedAs, hoursAgo, record } from "../support/records.ts";
import { client } from "../support/site.ts";
import { plain } from "../support/specs.ts";
import { onTerminal } from "../support/terminal.ts";
import { until } from "../support/until.ts";

const job = (spec) => plain({ command: "true" }, spec);
const call = { services: ["db"], command: ["true"] };
const sweepOf = (spec) => ({
  actions: [{ name: "run", action: "MiniCluster", minicluster: job() }],
  ...spec,
});
const listed = ({ stdout }) => stdout.match(/(?<=^\w+\/)\S+/gm) ?? [];

async function namesLeft(site) {
  const all = await Promise.all([miniClusters, calls, scenarios].map((kind) => site.list(kind)));
  return all.flat().map(({ metadata }) => metadata.name);
}

test.concurrent.for([
  [[], "name the work to delete"],
  [["--yes"], "name the work to delete"],
  [["-l", ""], "an empty selector would choose everything"],
  [["--older-than", "7"], "a duration with a unit"],
  [["--ended", "c"], "give names or filters"],
])("delete %j is refused", async ([flags, cause]) => {
  expect(await muster(["delete", ...flags])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(cause),
  });
});

clusterTest("a filter deletes only what is safe to delete, and names the rest", async ({ bare: site }) => {
  const old = endedAs("Succeeded", 50);
  const add = (name, status, { spec, ...rest } = {}) =>
    record(site, miniClusters, name, { spec: job(spec), status, ...rest });
  const labels = { team: "cfd" };
  await add("old", old);
  await add("recent", endedAs("Failed", 1), { labels });
  await add("runs", { phase: "Running", reason: "Running" }, { labels });
  await add("held", endedAs("Failed", 50, { heldUntil: hoursAgo(-1) }));
  await add("first", old, { labels });
  await add("second", { phase: "Pending" }, { spec: { after: [{ name: "first" }] }, labels });
  await add("third", { phase: "Pending" }, { spec: { after: [{ name: "second" }] } });
  await add("point", old, {
    parent: await record(site, scenarios, "sweep", { spec: sweepOf(), status: { phase: "Running" } }),
  });
  const { metadata } = await add(
    "results",
    { ...old, results: "stored", workspace: "w" },
    { spec: { transfer: { download: ["out"], keepSeconds: 1e6 } } },
  );
  await site.add(configMaps, objectNameOf(temporaryNameOf(metadata)), {});
  await record(site, calls, "repeats", {
    spec: { ...call, repeat: { cron: "@daily" } },
    status: endedAs("Failed", 50),
  });
  const many = Array.from({ length: 70 }, (_, index) => `c${index}`);
  await Promise.all(
    many.map((name) => record(site, calls, name, { spec: call, status: endedAs("Success", 50) })),
  );
  const before = await namesLeft(site);

  const [unasked, ofTeam, failed, named] = await Promise.all([
    site.muster("delete", "--ended"),
    site.muster("delete", "-l", "team=cfd", "--dry-run", "--yes"),
    site.muster("delete", "--failed", "--force", "--dry-run"),
    site.muster("delete", "old", "--dry-run"),
  ]);
  expect([unasked.code, unasked.stderr]).toEqual([
    2,
    expect.stringContaining("no terminal to ask on; add --yes"),
  ]);
  expect(listed(unasked).sort()).toEqual([...many, "old", "recent"].sort());
  expect([ofTeam, failed, named].map(listed)).toEqual([["recent", "runs"], ["held", "recent"], ["old"]]);
  expect(await namesLeft(site)).toEqual(before);

  const { code, stderr } = await site.muster("delete", "--older-than", "2d", "--yes");
  expect(code).toBe(0);
  for (const line of [
    "skipped minicluster/first: minicluster/second comes after it",
    "skipped minicluster/results: results holds the only copy of its results",
    "skipped minicluster/held: its pods are held",
    "skipped 1 object below other work",
    "71 objects deleted",
  ])
    expect(stderr).toContain(line);
  expect(await namesLeft(site)).toEqual(before.filter((name) => ![...many, "old"].includes(name)));

  await site.muster("delete", "--ended", "--force", "-y");
  await site.muster("delete", "-l", "team", "-y");
  expect(await namesLeft(site)).toEqual(["first", "point", "second", "third", "repeats", "sweep"]);
});

/** Starts `muster delete --ended` on a terminal. Once it asks, this resolves with a function that answers. */
async function askedOnTerminal(site) {
  const { screen, end } = onTerminal(site, "delete", "--ended");
  await until(() => screen().includes("[y/N]"));
  return end;
}

clusterTest(
  "on a terminal delete asks first, and spares what has changed meanwhile",
  async ({ bare: site }) => {
    const failed = { spec: job(), status: endedAs("Failed", 1) };
    for (const name of ["gone", "namesake", "needed"]) await record(site, miniClusters, name, failed);
    await record(site, scenarios, "resumed", { ...failed, spec: sweepOf() });
    const [refuse, interrupt, agree] = await Promise.all([1, 2, 3].map(() => askedOnTerminal(site)));
    expect([(await refuse("\n")).code, (await interrupt("\x03")).code]).toEqual([1, 130]);
    expect(await namesLeft(site)).toHaveLength(4);

    await site.create(job({ after: [{ name: "needed", outcome: "Any" }] }), "next");
    await client.delete(miniClusters, await site.get(miniClusters, "namesake"));
    await record(site, miniClusters, "namesake", failed);
    await site.patch(scenarios, { metadata: { annotations: { "muster/resume": "now" } } }, "resumed");
    const { code, screen } = await agree("y\n");
    expect([code, screen]).toEqual([
      0,
      expect.stringMatching(/minicluster\/gone[^]*Delete 4 objects[^]*1 object deleted/),
    ]);
    expect(await namesLeft(site)).toEqual(["namesake", "needed", "next", "resumed"]);
  },
);
