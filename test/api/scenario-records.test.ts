import { expect } from "vitest";
import { calls } from "../../src/frisbee/call/api/call.ts";
import { clusters } from "../../src/frisbee/cluster/api/cluster.ts";
import { scenarios } from "../../src/frisbee/scenario/api/status.ts";
import { muster, start } from "../support/cli.ts";
import { clusterTest } from "../support/fixtures.ts";
import { callStep, clusterStep, teardown } from "../support/scenario-site.ts";
import { sandbox } from "../support/site.ts";
import { until } from "../support/until.ts";

/** These Scenarios start no pod: their Calls wait for a Service that never comes, and their Clusters are suspended. */

const sweep = (name, values) => `
apiVersion: frisbee.dev/v1alpha1
kind: Scenario
metadata: { name: ${name} }
spec:
  actions:
    - name: ${name}
      action: Call
      matrix: [{ name: V, values: [${values.join(", ")}] }]
      call: { services: [absent], command: [env] }
`;

const seeds = ["9007199254740993", "9007199254740995"];

async function valuesOf(site, name, count) {
  const callOf = (index) => until(() => site.get(calls, `${name}-${index + 1}`));
  const all = await Promise.all(Array.from({ length: count }, (_, index) => callOf(index)));
  return all.map(({ spec }) => spec.env.V);
}

clusterTest("the values of a matrix arrive as they were written", async ({ stage }) => {
  const values = [...seeds, "18446744073709551615", "1.10", "010", "1e-3", "no", ".inf", "4"];
  expect((await stage.startMuster("run", ["-", "-d"], sweep("cli", values)).done).code).toBe(0);
  expect(await valuesOf(stage, "cli", values.length)).toEqual(values);
  const env = { KUBECONFIG: sandbox.kubeconfig };
  const args = ["-n", stage.namespace, "create", "-f", "-"];
  await start(`${sandbox.kubectlFolder}/kubectl`, args, { env, input: sweep("direct", [...seeds, "1.10"]) })
    .done;
  expect(await valuesOf(stage, "direct", 3)).toEqual([...seeds, "1.1"]);
  const { code, stderr } = await muster(["validate", "-"], { input: sweep("s", [seeds[0], "1.10", "4"]) });
  expect([code, ...stderr.trim().split("\n")]).toEqual([
    0,
    expect.stringContaining("values[0]: needs quotes, or other tools may round it"),
    expect.stringContaining("values[1]: needs quotes, or kubectl would change it to 1.1,"),
  ]);
});

clusterTest(
  "a long number is not rounded in a Template's input, or in an object of another kind",
  async ({ stage }) => {
    const text = `
apiVersion: frisbee.dev/v1alpha1
kind: Template
metadata: { name: seeded }
spec:
  inputs: { parameters: { seed: 1, version: 7.0 } }
  service: { containers: [{ name: main, image: app, args: ["{{.inputs.parameters.seed}}"] }] }
---
apiVersion: frisbee.dev/v1alpha1
kind: Cluster
metadata: { name: pool }
spec: { templateRef: seeded, suspend: true, inputs: [{ seed: ${seeds[0]} }] }
---
apiVersion: v1
kind: PodTemplate
metadata: { name: other }
template: { spec: { terminationGracePeriodSeconds: ${seeds[1]}, containers: [{ name: main, image: app }] } }
`;
    const { stdout, stderr } = await muster(["render", "-"], { input: text });
    expect(stdout).toContain(`- "${seeds[0]}"`);
    expect(stderr).toContain("version: 7.0 reaches the Template as 7;");
    expect((await stage.startMuster("run", ["-", "-d"], text).done).code).toBe(0);
    expect((await stage.kubectl("get", "podtemplate", "other", "-o", "json")).stdout).toContain(seeds[1]);
  },
);

clusterTest(
  "a name that is taken is reported with its owner, and JUnit does not pass the wait",
  async ({ stage }) => {
    const actions = [
      callStep("check", "absent", "true"),
      clusterStep("pool", ["true"], { suspend: true }),
      teardown([], { success: ["check", "pool"] }),
    ];
    await stage.scenario(actions, {}, "first");
    await until(() => stage.get(clusters, "pool"));
    await stage.scenario(actions);
    const { steps } = await stage.says(/belongs to/, "s", scenarios);
    expect(steps.slice(0, 2).map(({ message }) => message)).toEqual([
      "the Call check belongs to the Scenario first",
      "the Cluster pool belongs to the Scenario first",
    ]);
    const { stdout } = await stage.muster("report", "s", "-o", "junit");
    expect(stdout).toContain('tests="4" failures="0" errors="4"');
    expect(stdout).toMatch(/name="the whole Scenario".*<error message="it has not ended: .*Scenario first/);
  },
);
