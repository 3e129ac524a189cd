import { expect } from "vitest";
import { calls } from "../../../src/frisbee/call/api/call.ts";
import { secrets } from "../../../src/kube/resources.ts";
import { hasFlux } from "../../soak/minicluster.ts";
import { nodeFaults, taintFragileNodes } from "../../soak/node-faults.ts";
import { operatorFaults } from "../../soak/operator-faults.ts";
import { Operators } from "../../soak/operators.ts";
import { checkOutcomes, waitForEnd } from "../../soak/promises.ts";
import { seeded } from "../../soak/random.ts";
import { retryRequests } from "../../soak/retry.ts";
import { runRound } from "../../soak/round.ts";
import { createWork, kinds, targets } from "../../soak/work.ts";
import { workFaults } from "../../soak/work-faults.ts";
import { checkFiles } from "../../soak/workspace-promises.ts";
import { test } from "../../support/fixtures.ts";
import { addTargets } from "../../support/frisbee-site.ts";
import { login, startServer } from "../../support/infinispan-server.ts";
import { skipNote } from "../../support/optional.ts";
import { client, sandbox } from "../../support/site.ts";
import { images } from "../../support/specs.ts";
import { until } from "../../support/until.ts";

const names = Object.keys({ ...operatorFaults, ...nodeFaults, ...workFaults });
const seed = Number(process.env.MUSTER_SOAK_SEED ?? 1);
const total = Number(process.env.MUSTER_SOAK_FAULTS ?? names.length);
const isShort = total <= names.length;
// Faults of the work are injected side by side, so a long soak has time for more of them.
const deck = [
  ...names,
  ...Array(isShort ? 0 : 5)
    .fill(Object.keys(workFaults))
    .flat(),
];
const perRound = deck.length * 2;

test(`the promises hold through ${total} faults, from seed ${seed}`, {
  timeout: 400_000 + total * 30_000,
}, async ({ bare: site, onTestFinished }) => {
  site.controllers = ["minicluster", "call", "batch", "scenario"];
  retryRequests(site);
  await taintFragileNodes();
  if (!hasFlux) console.log(`SKIPPED, ${skipNote("Flux")}: the soak's MiniClusters under Flux`);
  const hasInfinispan = sandbox.images.includes(images.infinispan);
  if (hasInfinispan) await Promise.all([startServer(), site.add(secrets, "login", { stringData: login })]);
  else console.log(`SKIPPED, ${skipNote("Infinispan")}: the Batches of the soak`);
  await addTargets(site, targets);
  const random = seeded(seed);
  const operators = new Operators(site);
  onTestFinished(() => operators.stop());
  const mix = [
    kinds.miniCluster,
    kinds.call,
    kinds.call,
    kinds.scenario,
    ...(hasInfinispan ? [kinds.batch] : []),
  ];
  const plan = Array.from({ length: total / deck.length + 1 }, () => random.shuffled(deck))
    .flat()
    .slice(0, total);
  for (let done = 0; done < total; done += perRound) {
    const chosen = plan.slice(done, done + perRound);
    const { broken, works, injected, tally } = await runRound(
      {
        site,
        operators,
        random,
        mix,
        isShort,
        isLast: done + perRound >= total,
      },
      chosen,
    );
    console.log(
      [
        `${done + injected.length} of ${total} faults, on ${works.length} more objects: ${broken.length} promises broken`,
        `${works.filter(({ workspace }) => workspace).length} had a workspace: ${tally.whole} fetches were whole and ${tally.partial} partial, and ${tally.restored} checkpoints had to be restored`,
        ...broken,
      ].join("\n"),
    );
    expect.soft(broken).toEqual([]);
  }
  await operators.stop();
});

test("the checker notices a promise that is broken on purpose", async ({ frisbee: site }) => {
  await site.targets(targets);
  const work = await createWork(site, seeded(seed), kinds.call);
  await waitForEnd(site, [work]);
  expect(await checkOutcomes(site, [work])).toEqual([]);
  await site.killOperator();
  // Without its status and its children, the Call is new to the operator.
  await site.kubectl("delete", "virtualobjects", "--all");
  await client.patch(calls, { namespace: site.namespace, name: work.name, subresource: "status" }, [
    { op: "remove", path: "/status" },
  ]);
  await site.startOperator();
  await until(() => site.lines(work.id).length === 2 * targets);
  await waitForEnd(site, [work]);
  expect(await checkOutcomes(site, [{ ...work, fails: !work.fails }])).toEqual([
    expect.stringContaining("no reruns: "),
    ...Array(targets).fill(expect.stringContaining("true outcome: ")),
  ]);
});

test.for([
  ["true outcome", "a0 start, a1 start, a0 finish, a1 signal, a1 save", 1],
  ["no reruns: it ran more", "a0 start, a0 exit, b0 start, b1 start, b0 finish, b1 finish", 2, []],
  ["no reruns: status has not", "a0 start, a0 save, b0 start, b1 start, b0 finish, b1 finish", 1],
  ["no reruns: two attempts", "a0 start, b0 start, a0 save, b1 start, b0 finish, b1 finish", 2],
  ["nothing lost", "a0 start, a0 signal, b0 start, b1 start, b0 finish, b1 finish", 2],
])(
  "the checker says %j of a success that its marks belie",
  async ([text, marks, attempts, losses = ["a pod"]], { bare }) => {
    bare.write("id", marks.replace(/(\w)(\d) (\w+),? ?/g, "$1/1 $2 pod-$2 node $3\n"));
    const work = { name: "c", id: "id", size: 2, losses, stoppedNodes: [] };
    expect(await kinds.miniCluster.check(bare, work, { reason: "Completed", attempts })).toEqual([
      expect.stringContaining(text),
    ]);
  },
);

const resumed = (version) => `a wrote 1, a saved 2, b found ${version}, b wrote 3, b wrote 4`;
const whole = { code: 0, stderr: "", files: { state: "4\n4\n" } };
const partial = { ...whole, code: 1, stderr: "rank 0 could not store a file" };

test.for([
  ["is 1, which is older than 2", resumed("1"), whole],
  ["is none, which is older than 2", resumed("none"), whole],
  ["state is torn", resumed("torn"), whole],
  ["exited with 0, and state is torn", resumed("2"), { ...whole, files: { state: "4\n" } }],
  ["is 3, which is older than 4", resumed("2"), { ...whole, files: { state: "3\n3\n" } }],
  ["is none, which is older than 4", resumed("2"), { ...whole, files: {} }],
  ["no fault excuses that", resumed("2"), partial],
  ["does not say what is missing", resumed("1"), { ...partial, stderr: "" }, [{ from: 0, to: Infinity }]],
])(
  "the checker says %j of files that their marks belie",
  ([text, marks, fetched, outages = []], { bare }) => {
    bare.write("id", "b 0 pod node start\n");
    bare.write("id.files", marks.replace(/(\w) (\w+) (\w+),? ?/g, "1 $1 pod node $2 state $3\n"));
    const work = { id: "id", size: 1, losses: ["a pod"], workspace: { outages }, nodeOutages: [] };
    expect(checkFiles(bare, work, fetched)).toEqual([expect.stringContaining(text)]);
  },
);
