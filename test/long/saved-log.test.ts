import { expect } from "vitest";
import { configMaps, pods } from "../../src/kube/resources.ts";
import { clusterTest } from "../support/fixtures.ts";
import { deletePod, injectSidecar, savedLog } from "../support/outcomes.ts";
import { firstDifference, numbers, startRun } from "../support/output.ts";
import { client } from "../support/site.ts";
import { mpich, plain, quiet, untilGo } from "../support/specs.ts";
import { until } from "../support/until.ts";

/** Starts work that prints this many lines, and one more when it is stopped. Its lead is then lost for good. */
async function loseLeadAfter(site, lines) {
  const script = `trap 'echo stopped; exit 1' TERM; seq ${lines}; sleep 1000 & wait`;
  const main = { commands: { script }, volumes: site.volumes, lifeCycle: { preStopExec: untilGo } };
  const spec = mpich(main, { ...quiet, backoffLimit: 0 });
  await site.create(spec);
  await until(async () => (await site.log().catch(() => "")).endsWith(`\n${lines}\n`));
  await deletePod(await site.pod(0));
  // A log goes with its pod, so the lead stays until the operator has begun to read it.
  await until(() => savedLog(site));
  site.write("go");
  expect((await site.ended()).phase).toBe("Failed");
  await until(async () => (await savedLog(site)).isComplete);
  await until(async () => (await client.list(pods, { namespace: site.namespace })).length === 0);
  return spec;
}

clusterTest("logs and run print the whole log of a lead that was deleted", async ({ site }) => {
  const spec = await loseLeadAfter(site, 3);
  const stdout = "1\n2\n3\nstopped\n";
  expect(await site.muster("logs", "c")).toMatchObject({
    code: 0,
    stdout,
    stderr: expect.stringContaining("this is its saved log"),
  });
  expect(await site.muster("logs", "c", "--tail", "1")).toMatchObject({ code: 0, stdout: "stopped\n" });
  expect(await site.muster("logs", "c", "-f")).toMatchObject({ code: 0, stdout });
  expect(await startRun(site, spec).done).toMatchObject({ code: 1, stdout });
});

clusterTest("logs says so when only the end of a deleted lead's log was saved", async ({ site }) => {
  await loseLeadAfter(site, 20_000);
  for (const [code, flags] of [
    [0, []],
    [1, ["-f"]],
  ]) {
    const result = await site.muster("logs", "c", ...flags);
    const [, saved] = /only its last (\d+) lines were saved/.exec(result.stderr);
    expect(Number(saved)).toBeGreaterThanOrEqual(10_000);
    const difference = firstDifference(result.stdout, `${numbers(20_002 - saved, 20_000)}stopped\n`);
    expect([result.code, difference]).toEqual([code, undefined]);
  }
});

/** Deletes the pods, as the removal of their node does. */
async function removePods(site) {
  await site.jobCondition("Complete");
  await site.kubectl("delete", "pods", "--all");
}

for (const controller of ["the operator", "submit"]) {
  clusterTest(
    `a finished job keeps its log and its status when its pods go, if ${controller} saw it end`,
    async ({ bare }) => {
      if (controller === "the operator") await bare.startOperator();
      const line = 'echo "from $MUSTER_TASK"; touch "r$MUSTER_TASK"';
      expect((await bare.submit("-N 2 --download r*", "sh", "-c", line).done).code).toBe(0);
      await removePods(bare);
      const [all, one, status] = await Promise.all([
        bare.muster("logs", "c"),
        bare.muster("logs", "c", "--task", "1"),
        bare.muster("status", "c"),
      ]);
      expect([all.code, all.stdout.split("\n").sort()]).toEqual([0, ["", "from 0", "from 1"]]);
      expect(one).toMatchObject({ code: 0, stdout: "from 1\n" });
      expect(status.stdout).toMatch(/Succeeded[^]*the results have been downloaded/);
    },
  );
}

clusterTest(
  "a failed job's log is saved on a later pass if the kubelet does not answer at its end",
  async ({ site }) => {
    let isRefused = false;
    site.proxy.before = (request) => {
      if (isRefused || !request.url.includes("/log")) return;
      isRefused = true;
      request.url = request.url.replace("container=c", "container=absent");
    };
    await site.create(plain({ commands: { rawScript: "echo cause; exit 3" } }));
    await site.ended();
    await until(() => site.get(configMaps, "c-log"), 20);
    await site.kubectl("delete", "pods", "--all");
    expect([isRefused, await site.muster("logs", "c")]).toMatchObject([true, { code: 0, stdout: "cause\n" }]);
  },
);

clusterTest("an error that the kubelet sends as a success is not saved as the log", async ({ site }) => {
  const error = 'failed to try resolving symlinks in path "/var/log/pods/c/0.log": no such file or directory';
  let isRefused = false;
  site.proxy.before = ({ url }, response) => {
    if (isRefused || !url.includes("/log?")) return false;
    isRefused = true;
    return response.end(error);
  };
  await site.create(plain({ commands: { rawScript: "echo cause; exit 3" } }));
  await site.ended();
  expect(String((await until(() => savedLog(site))).text)).toBe("cause\n");
});

// The kubelet can undo the phase that the operator gives a pod. The Job then deletes that pod as one that still runs.
clusterTest(
  "the log is saved before the operator ends a lead that has an injected sidecar",
  async ({ site }) => {
    injectSidecar(site);
    site.proxy.after = async ({ url, body, status }) => {
      if (!url.includes("/pods/") || !body.includes('"phase":"Succeeded"') || status !== 200) return;
      await site.jobCondition("SuccessCriteriaMet");
      await deletePod(await site.pod(0), 0);
    };
    await site.create(plain({ command: "echo fine" }, quiet));
    expect(await site.ended()).toMatchObject({ phase: "Succeeded", attempts: 1 });
    await until(async () => !(await site.pod(0)));
    expect(await site.muster("logs", "c")).toMatchObject({ code: 0, stdout: "fine\n" });
  },
);

clusterTest("status claims nothing that went unseen with a finished lead", async ({ bare }) => {
  const line = "touch r; echo A=1 >$MUSTER_OUTPUTS";
  await bare.submit("-d --no-entrypoint --download r", "sh", "-c", line).done;
  expect((await bare.atDesk("fetch", "c").done).code).toBe(0);
  await removePods(bare);
  await bare.startOperator();
  expect(await bare.ended()).toMatchObject({
    phase: "Succeeded",
    attempts: 1,
    outputsWarning: expect.stringContaining("any outputs are lost"),
  });
  expect((await bare.muster("status", "c")).stdout).toContain("any results that had not been downloaded");
});

clusterTest("nor a success that only an ENTRYPOINT's exit code shows", async ({ bare }) => {
  await bare.submit("-d", "true").done;
  await removePods(bare);
  await bare.startOperator();
  expect(await bare.ended()).toMatchObject({
    reason: "OutcomeUnknown",
    message: expect.stringContaining("ENTRYPOINT may have changed"),
  });
});

clusterTest("with no operator, suspend saves what the tasks print as they stop", async ({ bare }) => {
  const script = "trap 'sleep 2; echo saved; exit' TERM; echo began; sleep 1000 & wait";
  await bare.submit("-d", "bash", "-c", script).done;
  await until(async () => (await bare.log()).includes("began"));
  expect((await bare.muster("suspend", "c")).code).toBe(0);
  await until(async () => !(await bare.pod(0)));
  expect(await bare.muster("logs", "c")).toMatchObject({ code: 0, stdout: "began\nsaved\n" });
});
