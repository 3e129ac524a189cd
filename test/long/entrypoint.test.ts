import { expect } from "vitest";
import { clusterTest } from "../support/fixtures.ts";
import { evict } from "../support/outcomes.ts";
import { images, plain } from "../support/specs.ts";
import { until } from "../support/until.ts";

const image = images.entrypoint;

/** Submits a job on two pods, in an image whose ENTRYPOINT prints a banner and then runs this shell line. */
function submit(site, line, flags, ...program) {
  const own = ["--name", "c", "--image", image, "-N", "2", "--env", `ENTRYPOINT_LINE=${line}`];
  return site.atDesk("submit", ...own, ...flags, "--", ...program).done;
}

clusterTest("the ENTRYPOINT runs first, and its banner is in the log alone", async ({ bare: site }) => {
  const { code, stdout } = await submit(site, "", ["--runtime", "mpich"], "mpi-hello");
  const lines = ["rank 0/2 on c-0 sum 1\n", "rank 1/2 on c-1 sum 1\n"];
  expect([code, stdout.split(/^/m).sort()]).toEqual([0, lines]);
  expect((await site.muster("logs", "c")).stdout).toBe(`== banner ==\n${stdout}`);
  expect(await site.muster("logs", "c", "--task", "1")).toEqual({ code: 0, stdout: lines[1], stderr: "" });
  const skipped = await submit(
    site,
    "",
    ["--replace", "--no-entrypoint"],
    "sh",
    "-c",
    "echo ${ACTIVATED-no}",
  );
  expect(skipped.stdout).toBe("no\nno\n");
});

clusterTest("a slow ENTRYPOINT that swallows the exit code changes nothing", async ({ bare: site }) => {
  const work = "[ $MUSTER_TASK = 0 ] || { echo out; echo error >&2; exit 3; }";
  const { code, stdout, stderr } = await submit(site, 'sleep 17; "$@"; echo bye', [], "sh", "-c", work);
  expect([code, stdout]).toEqual([3, "out\n"]);
  expect(stderr).toMatch(/ENTRYPOINT has yet to run its arguments[^]*task 1 in pod c-1\S* exited with 3/);
});

clusterTest("one that runs nothing and exits with 0 fails the job, and is heard", async ({ bare: site }) => {
  const line = '[ $JOB_COMPLETION_INDEX = 1 ] || exec "$@"; echo usage: solver';
  const { code, stderr } = await submit(site, line, [], "true");
  expect([code, stderr]).toEqual([1, expect.stringMatching(/usage: solver[^]*rank 1: .*--no-entrypoint/)]);
});

clusterTest("one that runs for ever is ended with no operator", async ({ site }) => {
  const podTemplate = { spec: { containers: [{ name: "c", startupProbe: { failureThreshold: 4 } }] } };
  const main = { image, useEntrypoint: true, args: ["true"], environment: { ENTRYPOINT_LINE: "sleep 600" } };
  await site.create(plain(main, { podTemplate }));
  await site.reaches({ phase: "Starting" });
  await site.killOperator();
  await site.jobCondition("Failed");
  expect((await site.muster("status", "c")).stdout).toMatch(/was stopped after \d+ s.*--no-entrypoint/);
});

clusterTest("one that dies of the signal does not cost the tasks their time", async ({ site }) => {
  const rawScript = `[ -e /shared/saved ] && exit
    trap 'sleep 2; cat /shared/hook >/shared/saved; exit' TERM; touch /shared/up; sleep 600 & wait`;
  const main = {
    ...{ image, useEntrypoint: true, commands: { rawScript }, volumes: site.volumes },
    environment: { ENTRYPOINT_LINE: 'trap "exit 143" TERM; "$@" & wait $!' },
    lifeCycle: { preStopExec: "echo first >/shared/hook" },
  };
  await site.create(plain(main));
  await until(() => site.has("up"));
  await evict(await site.pod(0));
  expect(await site.ended()).toMatchObject({ phase: "Succeeded", attempts: 2 });
  expect(site.read("saved")).toBe("first\n");
});
