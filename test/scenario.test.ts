import { expect } from "vitest";
import { calls } from "../src/frisbee/call/api/call.ts";
import { virtualObjects } from "../src/frisbee/call/api/virtual-object.ts";
import { clusters } from "../src/frisbee/cluster/api/cluster.ts";
import { scenarios } from "../src/frisbee/scenario/api/status.ts";
import { frisbeeServices } from "../src/frisbee/service/api/service.ts";
import { templates } from "../src/frisbee/template/api/template.ts";
import { Client } from "../src/kube/client.ts";
import { pods } from "../src/kube/resources.ts";
import { clusterTest } from "./support/fixtures.ts";
import { frisbeeManifest } from "./support/frisbee-site.ts";
import {
  callStep,
  clusterStep,
  killOf,
  phasesOf,
  serviceStep,
  stepOf,
  teardown,
} from "./support/scenario-site.ts";
import { client, rbac } from "./support/site.ts";

clusterTest(
  "an experiment runs in order, with Frisbee's names and labels, from the Templates as they were",
  async ({ stage }) => {
    const line = `echo "$(hostname) saw" 'a","b' >>/shared/log`;
    await stage.scenario(
      [
        serviceStep("server", "sleep inf"),
        clusterStep(
          "clients",
          [line],
          { instances: 2 },
          { depends: { ready: ["server"] }, assert: { state: '{{.IsRunning "server"}}' } },
        ),
        teardown(["server", "clients"], { running: ["server"], success: ["clients"] }),
      ],
      { suspend: true },
    );
    await stage.says(/spec.suspend is set/, "s", scenarios);
    await stage.delete(templates, "sh");
    await stage.patch(scenarios, { spec: { suspend: false } }, "s");
    const status = await stage.outcome("s", scenarios);
    expect(status).toMatchObject({
      phase: "Success",
      reason: "AllJobsAreSuccessful",
      scheduledJobs: ["server", "clients", "teardown"],
    });
    expect(phasesOf(status)).toEqual({ server: "Deleted", clients: "Success", teardown: "Success" });
    expect(stepOf(status, "clients").assertion).toBe("Held");
    expect(stage.lines("log").sort()).toEqual(['clients-1 saw a","b', 'clients-2 saw a","b']);
    expect((await stage.get(pods, "clients-2")).metadata.labels).toMatchObject({
      "scenario.frisbee.dev/name": "s",
      "scenario.frisbee.dev/action": "clients",
      "scenario.frisbee.dev/component": "SUT",
    });
    expect(await stage.get(frisbeeServices, "server")).toBeUndefined();
    expect(
      (await stage.list(virtualObjects)).map(({ metadata, status }) => [metadata.name, status.phase]),
    ).toEqual([
      ["teardown", "Success"],
      ["teardown-server", "Success"],
    ]);
    await expect(stage.patch(scenarios, { spec: { actions: [] } }, "s")).rejects.toThrow(
      /actions cannot be changed/,
    );
  },
);

clusterTest(
  "a kill that is one too many fails the Cluster before teardown can hide it",
  async ({ stage }) => {
    const status = await stage.play([
      clusterStep("sleepers", ["sleep inf"], { instances: 3, tolerate: { failedJobs: 1 } }),
      {
        name: "killer",
        action: "Cascade",
        depends: { running: ["sleepers"] },
        cascade: { ...killOf("sleepers-1", "sleepers-3"), schedule: { sequential: true } },
      },
      teardown(["sleepers"], { running: ["sleepers"], success: ["killer"] }),
    ]);
    expect(status).toMatchObject({ phase: "Failed", reason: "AtLeastOneJobHasFailed" });
    expect(status.message).toMatch(
      /sleepers failed: with 1 tolerated, 2 of 3 jobs failed \(sleepers-1, sleepers-3\)/,
    );
    expect((await stage.get(clusters, "sleepers")).status.reason).toBe("TooManyJobsHaveFailed");
    await stage.gone(pods, "sleepers-2");
  },
);

clusterTest(
  "run takes a Scenario to its end with no operator, and resume runs only what is left",
  async ({ bareStage: site }) => {
    const matrix = [{ name: "N", values: [1, 2] }];
    const actions = [
      site.jobStep(
        "sweep",
        'echo $N >>/shared/ran; [[ $N = 1 || -e /shared/fixed ]] || { echo "no input"; exit 3; }; echo "SQUARE=$((N * N))" >>$MUSTER_OUTPUTS',
        { matrix },
      ),
      serviceStep("sum", "echo $N $SQUARE >/shared/sum", { use: ["sweep"] }),
      teardown([], { success: ["sum"] }),
    ];
    const failed = await site.startMuster(
      "run",
      ["-"],
      JSON.stringify(frisbeeManifest("Scenario", "s", { actions })),
    ).done;
    expect(failed).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/sweep failed: 1 of 2 succeeded, 1 failed; at N=2: .*\n +\| no input/),
    });
    expect(failed.stdout).toMatch(/✓ N=1 .* SQUARE=1\n.*✗ N=2 .*\n.*- sum +Service +sweep +Skipped/);
    site.write("fixed");
    expect((await site.muster("resume", "s")).code).toBe(0);
    expect([site.lines("ran").sort(), site.read("sum")]).toEqual([["1", "2", "2"], "1 2 1 4\n"]);
    await site.kubectl("delete", "miniclusters", "--all");
    const { steps } = JSON.parse((await site.muster("report", "s", "-o", "json")).stdout);
    expect(steps[0].children).toMatchObject([
      {
        name: "s-sweep-1",
        attempts: 1,
        matrix: { N: "1" },
        outputs: { SQUARE: "1" },
        workSeconds: expect.any(Number),
      },
      { name: "s-sweep-2", attempts: 2, phase: "Success", outputs: { SQUARE: "4" } },
    ]);
  },
);

clusterTest("a Scenario gives its author no right that they lack", async ({ bareStage: site }) => {
  const userWith = async (name, ...rules) => {
    const role = `${site.namespace}-${name}`;
    const own = { apiGroups: ["frisbee.dev"], resources: ["*"], verbs: ["create", "patch"] };
    await client.create(rbac("ClusterRole"), { metadata: { name: role }, rules: [own, ...rules] });
    return Client.connect({ kubeconfig: await site.user(name, role), env: {} });
  };
  const weak = await userWith("weak");
  const strong = await userWith(
    "strong",
    { apiGroups: [""], resources: ["pods", "pods/exec"], verbs: ["create", "delete"] },
    { apiGroups: ["flux-framework.org"], resources: ["miniclusters"], verbs: ["create"] },
  );
  const at = (name) => ({ name, namespace: site.namespace });
  const callable = { name: "a", action: "Call", call: { services: ["db"], callable: "x" } };
  const guarded = [
    [callStep("a", "db", "id"), /create pods\/exec/],
    [{ ...callable, matrix: [{ name: "PATH", values: ["/tmp"] }] }, /create pods\/exec/],
    [{ name: "a", action: "Chaos", chaos: killOf("db") }, /delete pods/],
    [{ name: "a", action: "Cascade", cascade: killOf("db") }, /delete pods/],
    [site.jobStep("a", "id"), /create miniclusters/],
  ];
  for (const [index, [action, refusal]] of guarded.entries()) {
    const object = { metadata: at(`s${index}`), spec: { actions: [action] } };
    await expect(weak.create(scenarios, object)).rejects.toThrow(refusal);
    await strong.create(scenarios, object);
    await expect(
      weak.patch(scenarios, at(`s${index}`), { metadata: { annotations: { "muster/resume": "1" } } }),
    ).rejects.toThrow(refusal);
  }
  await weak.create(scenarios, { metadata: at("plain"), spec: { actions: [callable] } });
  const [, , cascades, chaos] = site.kinds();
  await expect(weak.create(cascades, { metadata: at("c"), spec: killOf("db") })).rejects.toThrow(
    /delete pods/,
  );
  await expect(weak.create(chaos, { metadata: at("c"), spec: { raw: "" } })).rejects.toThrow(/delete pods/);
  await expect(
    weak.create(calls, { metadata: at("c"), spec: { ...callable.call, env: { PATH: "/tmp" } } }),
  ).rejects.toThrow(/pods\/exec/);
});
