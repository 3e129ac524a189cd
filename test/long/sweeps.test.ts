import { expect } from "vitest";
import { clusters } from "../../src/frisbee/cluster/api/cluster.ts";
import { scenarios } from "../../src/frisbee/scenario/api/status.ts";
import { jobs } from "../../src/kube/resources.ts";
import { clusterTest } from "../support/fixtures.ts";
import { frisbeeManifest } from "../support/frisbee-site.ts";
import { serviceStep, stepOf, teardown } from "../support/scenario-site.ts";
import { untilGo } from "../support/specs.ts";
import { until } from "../support/until.ts";

clusterTest(
  "submit --matrix runs every point although one fails, and its logs are read together",
  async ({ bareStage: site }) => {
    const { code, stdout } = await site.submit(
      "--matrix A=x,y --concurrency 1",
      "bash",
      "-c",
      'echo "got $A"; [ $A = y ]',
    ).done;
    expect([code, stdout]).toEqual([1, expect.stringContaining("1 of 2 succeeded, 1 failed")]);
    const logs = await site.muster("logs", "c");
    expect(logs.stdout, logs.stderr).toBe(
      "==> minicluster/c-run-1 (A=x) <==\ngot x\n==> minicluster/c-run-2 (A=y) <==\ngot y\n",
    );
  },
);

clusterTest(
  "a sweep over the tasks ends with its speed-ups, which outlast its jobs, and its twelve logs print with no warning",
  async ({ stage }) => {
    const matrix = [
      { name: "TRY", values: [1, 2, 3, 4, 5, 6] },
      { name: "TASKS", values: [1, 2], field: "tasks" },
    ];
    const actions = [stage.jobStep("run", 'echo "try $TRY"', { matrix })];
    const run = await stage.startMuster(
      "run",
      ["-"],
      JSON.stringify(frisbeeManifest("Scenario", "s", { actions })),
    ).done;
    expect(run.stdout, run.stderr).toMatch(
      /TRY +TASKS +WORK +SPEED-UP +EFFICIENCY\n1 +1 +\d+\.\d{3}s +1.00 +100%\n1 +2 /,
    );
    for (const flags of [[], ["--label"]]) {
      const { stdout, stderr } = await stage.muster("logs", "s", ...flags);
      expect([stdout.match(/try \d$/gm).length, stderr]).toEqual([18, ""]);
    }
    const [one, two] = await Promise.all(
      [1, 2].map(async (point) => (await stage.status(`s-run-${point}`)).usage),
    );
    await stage.kubectl("delete", "miniclusters", "--all", "--wait=false");
    const [{ children }] = JSON.parse((await stage.muster("report", "s", "-o", "json")).stdout).steps;
    const { workSeconds, cpuSeconds, peakMemoryBytes } = two;
    expect(children[1]).toMatchObject({ workSeconds, cpuSeconds, peakMemoryBytes });
    expect((children[1].efficiency * 2 * workSeconds) / one.workSeconds).toBeCloseTo(1);
  },
);

clusterTest(
  "an output that is left out is named, and one that two steps give reaches the next from both",
  async ({ stage }) => {
    const status = await stage.play([
      stage.jobStep("base", "echo SECS=9 >>$MUSTER_OUTPUTS"),
      stage.jobStep("well-tuned", "echo SECS=5 >>$MUSTER_OUTPUTS"),
      stage.jobStep("odd", "printf '%s\\n' energy-total=4 SECS=9 >>$MUSTER_OUTPUTS"),
      stage.jobStep("big", "printf 'BIG=%2000s\\nSECS=5\\n' x >>$MUSTER_OUTPUTS"),
      serviceStep("compare", "echo $BASE_SECS $WELL_TUNED_SECS $SECS >/shared/seen", {
        use: ["base", "well-tuned"],
      }),
      teardown([], { success: ["compare"] }),
    ]);
    expect(stage.read("seen")).toBe("9 5 5\n");
    expect(["odd", "big"].map((name) => stepOf(status, name).message)).toEqual([
      expect.stringMatching(/^"energy-total" of \$MUSTER_OUTPUTS is left out/),
      expect.stringMatching(/^"BIG" of/),
    ]);
  },
);

clusterTest("work that ended in time while no controller ran has not timed out", async ({ stage }) => {
  await stage.scenario([stage.jobStep("work", untilGo, { timeout: "30s" })]);
  const { steps } = await stage.stepReaches("work", "Running");
  await stage.killOperator();
  stage.write("go");
  await until(async () => (await stage.get(jobs, "s-work")).status.completionTime);
  await until(() => Date.now() > Date.parse(steps[0].creationTime) + 33_000);
  await stage.startOperator();
  expect((await stage.outcome("s", scenarios)).phase).toBe("Success");
});

clusterTest("a Call does not wait for a Cluster that has ended", async ({ stage }) => {
  await stage.add(clusters, "pool", { spec: { templateRef: "sh", inputs: [{ line: "exit 1" }] } });
  await stage.outcome("pool", clusters);
  expect((await stage.finish({ services: [".cluster.pool.all"], command: ["true"] })).message).toMatch(
    /^the Cluster pool has ended, as Failed/,
  );
});
