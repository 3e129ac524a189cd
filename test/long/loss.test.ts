import { setTimeout } from "node:timers/promises";
import { expect } from "vitest";
import { pods } from "../../src/kube/resources.ts";
import { clusterTest, fluxTest } from "../support/fixtures.ts";
import { unplug } from "../support/node.ts";
import { expectOneRerun, startWork } from "../support/rerun.ts";
import { client } from "../support/site.ts";
import { flux, mpich, untilGo } from "../support/specs.ts";
import { until } from "../support/until.ts";

clusterTest(
  "under MPICH, workers leave a silent lead with no operator, whatever a hook does to IFS",
  async ({ site }) => {
    await startWork(site, (main, more) =>
      mpich({ ...main, commands: { ...main.commands, pre: "IFS=:" } }, more),
    );
    await unplug(await site.shell("cat /sys/class/net/eth0/iflink"));
    await site.killOperator();
    await client.delete(pods, await site.pod(0));
    await until(() => site.lines("starts").length === 4, 160);
    site.write("go");
    await site.jobCondition("Complete");
    expect(site.lines("ends").sort()).toEqual(["c-0", "c-1"]);
  },
);

fluxTest("when the lead's broker is killed, no worker waits for ever", async ({ site }) => {
  await startWork(site, flux);
  await site.shell("(sleep 1; kill -KILL $(flux getattr broker.pid)) &>/dev/null &");
  expect((await site.reaches({ reason: "PodLost" })).message).toContain(
    "rank 0 is being replaced: the lead's broker was killed by SIGKILL",
  );
  await expectOneRerun(site);
});

fluxTest("a worker that is cut off while its broker waits for the quorum joins again", async ({ site }) => {
  const workerPre = `if [ "$JOB_COMPLETION_INDEX" = 2 ]; then ${untilGo}; else cat /sys/class/net/eth0/iflink >/shared/link; fi`;
  const commands = { workerPre, script: "hostname >>/shared/starts" };
  await site.create(flux({ commands, volumes: site.volumes }, { size: 3 }));
  await site.reaches({ ready: 1 });
  await until(async () => /online idset="(0-)?1"/.test(await site.shell("flux resource eventlog")));
  const plugIn = await unplug(site.read("link"));
  site.write("go");
  await until(async () => (await site.log(0)).includes("(rank 1) failed"));
  await plugIn();
  expect(await site.ended()).toMatchObject({ phase: "Succeeded", attempts: 2 });
  expect(site.lines("starts").sort()).toEqual(["c-0", "c-1", "c-2"]);
});

fluxTest("a job whose start is lost with a broker's connection is run again", async ({ site }) => {
  // Only the worker's end gives up on the connection, so the lead's broker takes the next one for the same.
  const commands = {
    brokerPre: 'brokerOptions+=" -Stbon.tcp_user_timeout=5m"',
    workerPre: 'brokerOptions+=" -Stbon.tcp_user_timeout=1s"; cat /sys/class/net/eth0/iflink >/shared/link',
    script: `echo >>/shared/starts; ${untilGo}; flux run -N2 hostname >/shared/hosts`,
  };
  await site.create(flux({ launcher: true, commands, volumes: site.volumes }, { size: 2 }));
  await until(() => site.has("starts"));
  const plugIn = await unplug(site.read("link"));
  site.write("go");
  await site.shell("flux logger --severity=err this is never acknowledged", 1);
  await until(async () => (await site.shell("flux jobs -no {status}")) === "RUN");
  await setTimeout(8000);
  await plugIn();
  expect(await site.ended()).toMatchObject({ phase: "Succeeded", attempts: 2 });
  expect(site.lines("hosts").sort()).toEqual(["c-0", "c-1"]);
});

const crashOnWorkers = '[ "$JOB_COMPLETION_INDEX" = 0 ] && exec "$@"; echo >>/shared/crashes; kill -SEGV $$';

fluxTest(
  "a worker's broker that always crashes gets bounded retries, and is never ready",
  async ({ site }) => {
    site.write("wrap", crashOnWorkers);
    await site.create(
      flux(
        { command: "true", volumes: site.volumes },
        { size: 2, backoffLimit: 1, flux: { wrap: "bash,/shared/wrap" } },
      ),
    );
    expect(await site.reaches({ reason: "PodLost" })).toMatchObject({
      ready: 0,
      message: expect.stringMatching(/^rank 1 .*SIGSEGV/),
    });
    expect(await site.ended()).toMatchObject({
      reason: "BackoffLimitExceeded",
      message: expect.stringMatching(/rank 1: its broker was killed by SIGSEGV/),
    });
    expect(site.read("crashes")).toHaveLength(6);
  },
);

fluxTest(
  "with completeWorkers a failed worker finishes, even under strict, and minSize lets the work start",
  async ({ site }) => {
    site.write("wrap", crashOnWorkers);
    const settings = {
      size: 2,
      minSize: 1,
      tasks: 1,
      logging: { strict: true },
      flux: { wrap: "bash,/shared/wrap", completeWorkers: true },
    };
    await site.create(flux({ commands: { script: untilGo }, volumes: site.volumes }, settings));
    await until(async () => (await site.pod(1))?.status.phase === "Succeeded");
    site.write("go");
    expect((await site.ended()).phase).toBe("Succeeded");
    expect(site.read("crashes")).toHaveLength(1);
  },
);

fluxTest("work that exits 0 because it is told to stop has not succeeded", async ({ site }) => {
  const script = `trap 'exit 0' HUP TERM; echo >>/shared/starts; ${untilGo}`;
  await site.create(flux({ launcher: true, commands: { script }, volumes: site.volumes }));
  await until(() => site.read("starts"));
  await client.delete(pods, await site.pod(0));
  await until(() => site.read("starts").length === 2);
  site.write("go");
  expect(await site.ended()).toMatchObject({ phase: "Succeeded", attempts: 2 });
});

fluxTest("a broker that panics is a lost lead, and no shutdown", async ({ site }) => {
  await site.create(flux({}, { backoffLimit: 0 }));
  await site.reaches({ phase: "Running" });
  await site.shell(
    "flux module reload --exec heartbeat && { (sleep 1; pkill -KILL -f 'module-exe[c]') &>/dev/null & }",
  );
  expect(await site.ended()).toMatchObject({ phase: "Failed", reason: "BackoffLimitExceeded" });
});

fluxTest("the loss of a worker that the work did not use does not excuse its failure", async ({ site }) => {
  const main = { commands: { script: `echo >>/shared/starts; ${untilGo}; exit 3` }, volumes: site.volumes };
  await site.create(flux(main, { size: 2, tasks: 1, flux: { optionFlags: "--requires=rank:0" } }));
  await until(() => site.read("starts"));
  await client.delete(pods, await site.pod(1));
  await until(async () => (await site.shell("flux resource eventlog")).includes("offline"));
  site.write("go");
  expect(await site.ended()).toMatchObject({ reason: "WorkloadFailed", exitCode: 3, attempts: 1 });
});

fluxTest("a batch job that loses a worker is run again", async ({ site }) => {
  const command = `-N2 bash -c 'hostname >>/shared/starts; ${untilGo}; hostname >>/shared/ends'`;
  await site.create(flux({ batch: true, command, volumes: site.volumes }, { size: 2 }));
  await until(() => site.lines("starts").length === 2);
  await client.delete(pods, await site.pod(1));
  await expectOneRerun(site);
});

clusterTest("under MPICH, a replacement ends work that has not noticed the loss", async ({ site }) => {
  await startWork(site, mpich);
  // Frozen, mpiexec is as deaf to the loss as it is when a node goes silent.
  await site.shell("pkill -STOP -f '^mpiexec .*hostfile'");
  await client.delete(pods, await site.pod(1));
  await expectOneRerun(site);
});
