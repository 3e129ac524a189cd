import { describe, expect } from "vitest";
import { pods } from "../../../src/kube/resources.ts";
import { miniClusters } from "../../../src/minicluster/api/minicluster.ts";
import { mpiRuntimes, runtimes } from "../../support/fixtures.ts";
import { evict } from "../../support/outcomes.ts";
import { running } from "../../support/script.ts";
import { until } from "../../support/until.ts";

/** Each task notes every signal that it gets, and takes eight seconds to save its state after the first. */
const saving = (signal) => `
[ $MUSTER_ATTEMPT = 1 ] || exec sleep 600
trap 'echo $MUSTER_TASK >>signals; end=\${end:-$((SECONDS + 8))}' ${signal}
echo $MUSTER_TASK >>started
until [ "$end" ] && [ $SECONDS -ge $end ]; do sleep 0.2; done
echo $MUSTER_TASK >>saved`;

const evictRank = async (site, rank) => evict(await site.pod(rank));

async function expectAllSaved(site) {
  await until(() => site.lines("saved").length === 2);
  expect(site.lines("signals").sort()).toEqual(["0", "1"]);
}

const stops = [
  ["the MiniCluster is suspended", (site) => site.edit({ suspend: true })],
  ["the MiniCluster is deleted", (site) => site.delete(miniClusters)],
  ["a worker is evicted", (site) => evictRank(site, 1)],
  ["the lead is evicted", (site) => evictRank(site, 0)],
];

describe.concurrent.each(runtimes)("under %s", (_, spec, test) => {
  for (const [cause, stop] of stops) {
    test(`every task gets one signal and its time when ${cause}`, async ({ site }) => {
      await site.create(spec(running(site, saving("TERM")), { size: 2 }));
      await until(() => site.lines("started").length === 2);
      await stop(site);
      await expectAllSaved(site);
      expect((await site.status()).phase).not.toBe("Succeeded");
    });
  }

  test("a stall stops the tasks with the chosen signal, and their exit with 0 is no success", async ({
    site,
  }) => {
    const more = { size: 2, stallTimeoutSeconds: 10, termination: { signal: "SIGUSR1" } };
    expect(await site.complete(spec(running(site, saving("USR1")), more))).toMatchObject({
      reason: "NoOutput",
    });
    await expectAllSaved(site);
  });

  test("the deadline gives the tasks their time, and leaves the log", async ({ site }) => {
    const script = `echo working; ${saving("TERM")}`;
    const result = await site.complete(spec(running(site, script), { size: 2, deadlineSeconds: 60 }));
    expect(result).toMatchObject({ reason: "DeadlineExceeded", attempts: 1 });
    expect(result.message).toContain("the work was still running");
    expect(result.log).toContain("working\n");
    await expectAllSaved(site);
  });

  test("a task that ignores the signal is killed after graceSeconds", async ({ site }) => {
    const script = "trap '' TERM; sleep 600";
    await site.create(
      spec(running(site, script), { size: 2, termination: { graceSeconds: 2 }, stallTimeoutSeconds: 5 }),
    );
    expect(await site.ended()).toMatchObject({ reason: "NoOutput", attempts: 1 });
  });
});

describe.concurrent.each(mpiRuntimes)("under %s", (_, spec, test) => {
  test("a program that saves checkpoints gives the same result after three evictions and a suspension", async ({
    site,
  }) => {
    const steps = "mpi-steps --steps 300 --save-seconds 1";
    const checksum = (text) => text.match(/checksum \w+ after 300 steps/)[0];
    const script = `exec ${steps} --sleep-ms $((MUSTER_ATTEMPT == 5 ? 0 : 400)) --checkpoint /shared >>output`;
    await site.create(spec(running(site, script), { size: 2 }));
    const starts = () => site.lines("output").filter((line) => line.includes("starts at step"));
    async function suspendAndResume() {
      await site.edit({ suspend: true });
      await until(async () => (await site.list(pods)).length === 0);
      await site.edit({ suspend: false });
    }
    const disturbances = [
      () => evictRank(site, 1),
      () => evictRank(site, 0),
      suspendAndResume,
      () => evictRank(site, 1),
    ];
    for (const [at, disturb] of disturbances.entries()) {
      await until(() => starts().length === 2 * (at + 1), 150);
      await disturb();
    }
    expect(await site.ended()).toMatchObject({ phase: "Succeeded", attempts: 5 });
    expect(starts().at(-1)).not.toMatch(/step 0$/);
    const undisturbed = await site.complete(
      spec({ command: `${steps} --sleep-ms 0` }, { size: 2 }),
      "undisturbed",
    );
    expect(checksum(site.read("output"))).toBe(checksum(undisturbed.log));
  }, 400_000);
});
