import { expect } from "vitest";
import { cascades } from "../../src/frisbee/cascade/api/cascade.ts";
import { chaosObjects } from "../../src/frisbee/chaos/api/chaos.ts";
import { clusters } from "../../src/frisbee/cluster/api/cluster.ts";
import { scenarios } from "../../src/frisbee/scenario/api/status.ts";
import { frisbeeServices } from "../../src/frisbee/service/api/service.ts";
import { templates } from "../../src/frisbee/template/api/template.ts";
import { claims, ingresses, pods } from "../../src/kube/resources.ts";
import { miniClusters } from "../../src/minicluster/api/minicluster.ts";
import { clusterTest } from "../support/fixtures.ts";
import {
  callStep,
  clusterStep,
  killOf,
  phasesOf,
  serviceStep,
  stepOf,
  teardown,
} from "../support/scenario-site.ts";
import { images } from "../support/specs.ts";
import { until } from "../support/until.ts";

const server = serviceStep("server", "sleep inf");
const whenUp = { depends: { running: ["server"] } };

clusterTest(
  "outputs pass from a Call to a MiniCluster and back as text, and a child that cleans up still counts",
  async ({ stage }) => {
    const text = `$(HOME) $$ 'a' "b" \`id\` é`;
    stage.write("text", text);
    const status = await stage.play([
      server,
      callStep("read", "server", "echo got $(cat /shared/text)", whenUp, {
        expect: [{ stdout: "got (?P<TEXT>.*)" }],
      }),
      stage.jobStep("copy", 'echo "COPY=$TEXT" >>$MUSTER_OUTPUTS', { use: ["read"] }, { cleanup: true }),
      callStep("call", "server", 'printf %s "$COPY" >/shared/call', { use: ["copy"] }),
      serviceStep("service", 'printf %s "$COPY" >/shared/service', { use: ["copy"] }),
      teardown(["server"], { success: ["call", "service"] }),
    ]);
    expect([status.phase, stage.read("call"), stage.read("service")]).toEqual(["Success", text, text]);
    expect(stepOf(status, "copy").children[0].outputs).toEqual({ COPY: text });
    await stage.gone(miniClusters, "s-copy");
  },
);

clusterTest("concurrency, retries, timeout and tolerate act on whole children", async ({ stage }) => {
  const line =
    "mkdir /shared/lock || echo overlap >>/shared/log; echo $N >>/shared/log; rmdir /shared/lock; [ $N != bad ]";
  const status = await stage.play([
    server,
    callStep("sweep", "server", line, {
      ...whenUp,
      matrix: [{ name: "N", values: ["a", "bad", "c"] }],
      concurrency: 1,
      retries: 2,
      tolerate: { failedJobs: 1 },
    }),
    callStep("slow", "server", "[ -e /shared/once ] || { touch /shared/once; sleep 600; }", {
      ...whenUp,
      timeout: "10s",
      retries: 1,
    }),
    teardown(["server"], { success: ["sweep", "slow"] }),
  ]);
  expect([status.phase, stage.lines("log").sort()]).toEqual(["Success", ["a", "bad", "bad", "bad", "c"]]);
  expect(stepOf(status, "sweep").message).toMatch(
    /2 of 3 succeeded, 1 failed; as tolerated, at N=bad: .*exited with 1/,
  );
  expect(stepOf(status, "slow").children).toMatchObject([
    { phase: "Success", attempts: 2, lastFailure: expect.stringContaining("timed out after 10s") },
  ]);
});

clusterTest(
  "after a failure only the clean-up runs, with its server, and resuming starts both again",
  async ({ stage }) => {
    const status = await stage.play([
      server,
      callStep("setup", "server", "echo setup >>/shared/log", whenUp),
      callStep("work", "server", "test -e /shared/fixed", {
        depends: { running: ["server"], success: ["setup"] },
      }),
      callStep("next", "server", "echo next >>/shared/log", { depends: { success: ["work"] } }),
      callStep("collect", "server", "echo collect >>/shared/log", {
        depends: { running: ["server"], finished: ["next"] },
      }),
      teardown(["server"], { finished: ["collect"] }),
    ]);
    expect([status.reason, stage.lines("log")]).toEqual(["AtLeastOneJobHasFailed", ["setup", "collect"]]);
    expect(phasesOf(status)).toMatchObject({
      work: "Failed",
      next: "Skipped",
      collect: "Success",
      teardown: "Success",
    });
    await stage.gone(frisbeeServices, "server");
    stage.write("fixed");
    expect((await stage.muster("resume", "s")).code).toBe(0);
    expect(stage.lines("log")).toEqual(["setup", "collect", "next", "collect"]);
  },
);

clusterTest(
  "a broken assertion is named, and one that nothing answered has not passed",
  async ({ stage }) => {
    const broken = await stage.play([
      serviceStep("server", "until [ -e /shared/go ]; do sleep 0.1; done"),
      clusterStep(
        "clients",
        ["touch /shared/go; sleep inf"],
        {},
        { ...whenUp, assert: { state: '{{.IsRunning "server"}}' } },
      ),
      teardown(["server"], { running: ["server"], success: ["clients"] }),
    ]);
    expect(broken).toMatchObject({
      reason: "AssertError",
      message: expect.stringMatching(/the assertion of clients, .*IsRunning/),
    });
    expect(broken.conditions.map(({ type }) => type)).toEqual(
      expect.arrayContaining(["AssertError", "UnexpectedTermination"]),
    );
    await stage.gone(clusters, "clients");
    const actions = [
      { ...teardown([]), name: "gate", assert: { metrics: "avg() of query(a/1/b, 1m, now) is above(1)" } },
    ];
    expect(await stage.play(actions, {}, "unanswered")).toMatchObject({
      reason: "AssertError",
      message: expect.stringContaining("nothing has answered it"),
    });
    for (const [state, phase] of [
      ["ok", "Success"],
      ["alerting", "Failed"],
    ]) {
      const alert = { name: "a", state, details: "{}", timestamp: new Date().toISOString() };
      const annotations = Object.fromEntries(
        Object.entries(alert).map(([key, value]) => [`gate.alert.frisbee.dev/${key}`, value]),
      );
      await stage.add(scenarios, state, { metadata: { annotations }, spec: { actions } });
      expect((await stage.outcome(state, scenarios)).phase).toBe(phase);
    }
  },
);

clusterTest(
  "what can never go on fails with its cause, and a name that is taken is reported",
  async ({ stage }) => {
    const cases = {
      missing: [
        [{ ...serviceStep("a", ""), service: { templateRef: "nosuch" } }, teardown(["a"])],
        /actions\[0\].service.templateRef: no Template is named nosuch/,
      ],
      mesh: [
        [
          serviceStep("b", "touch /shared/ran"),
          { name: "delay", action: "Chaos", chaos: { templateRef: "frisbee.system.chaos.network.delay" } },
          teardown(["b", "delay"]),
        ],
        /needs Chaos Mesh, which is not installed/,
      ],
      nobody: [
        [{ name: "kill", action: "Chaos", chaos: killOf("nobody") }, teardown([], { success: ["kill"] })],
        /selects no pod: none that runs is named nobody/,
      ],
      deleted: [
        [
          serviceStep("c", "sleep inf"),
          { ...teardown(["c"]), name: "stop" },
          teardown([], { success: ["c", "stop"] }),
        ],
        /teardown can never start: it waits for c to succeed, but c was deleted/,
      ],
      early: [
        [teardown(["d"]), serviceStep("d", "touch /shared/ran", { depends: { after: "1h" } })],
        /d cannot be deleted, since it has not started/,
      ],
    };
    await Promise.all(
      Object.entries(cases).map(async ([name, [actions, cause]]) =>
        expect(await stage.play(actions, {}, name)).toMatchObject({
          phase: "Failed",
          message: expect.stringMatching(cause),
        }),
      ),
    );
    expect(stage.has("ran")).toBe(false);
    await stage.service("server");
    await stage.scenario([server, teardown([], { success: ["server"] })]);
    await stage.says(/the Service server belongs to something else/, "s", scenarios);
    await stage.delete(frisbeeServices, "server");
    await stage.stepReaches("server", "Running");
    await stage.delete(frisbeeServices, "server");
    expect((await stage.outcome("s", scenarios)).message).toMatch(
      /server failed: it was deleted before it ended/,
    );
  },
);

clusterTest(
  "an operator that dies after creating a step neither loses it nor starts it again",
  async ({ stage }) => {
    const crashAt = async (plural, act) => {
      const killed = new Promise((resolve) => {
        stage.proxy.after = async ({ method, url }) => {
          if (method !== "POST" || !url.endsWith(`/${plural}`)) return;
          stage.proxy.after = undefined;
          await stage.killOperator();
          resolve();
        };
      });
      await act();
      await killed;
    };
    const actions = [
      clusterStep("first", ["echo first >>/shared/log"]),
      stage.jobStep("second", "echo second >>/shared/log", { depends: { success: ["first"] } }),
    ];
    await crashAt("clusters", () => stage.scenario(actions));
    await crashAt("services", () => stage.spawnOperator());
    await crashAt("miniclusters", () => stage.spawnOperator());
    expect(stepOf((await stage.get(scenarios, "s")).status, "second").phase).toBe("Waiting");
    await stage.delete(miniClusters, "s-second");
    await stage.startOperator();
    expect((await stage.outcome("s", scenarios)).message).toMatch(
      /second failed: it was deleted before it ended/,
    );
    expect(stage.lines("log")).toEqual(["first"]);
    await stage.gone(miniClusters, "s-second");
  },
);

clusterTest(
  "Clusters and Cascades work alone, with schedules, macros, shares and placement",
  async ({ stage }) => {
    const cluster = (name, spec) => stage.add(clusters, name, { spec: { templateRef: "sh", ...spec } });
    await cluster("db", {
      instances: 2,
      tolerate: { failedJobs: 1 },
      resources: { total: { cpu: "100m", memory: "1Gi" }, distribution: { name: "default" } },
      defaultDistribution: { name: "uniform" },
    });
    await stage.when(({ phase }) => phase === "Running", "db", clusters);
    expect((await stage.get(pods, "db-2")).spec.containers[0].resources.limits).toEqual({
      cpu: "50m",
      memory: "537M",
    });
    await cluster("until", {
      instances: 5,
      inputs: [{ line: "true" }],
      schedule: { sequential: true },
      suspendWhen: { state: "{{.NumSuccessfulJobs}} >= 2" },
    });
    await cluster("macro", { inputs: [{ line: ".cluster.db.all" }], placement: { conflictsWith: ["db"] } });
    await stage.says(/macro-1: no node fits: .*anti-affinity/, "macro", clusters);
    expect((await stage.get(pods, "macro-1")).spec.containers[0].command.at(-1)).toBe("db-1 db-2");
    await stage.add(cascades, "kill", { spec: killOf(".cluster.db.one") });
    expect((await stage.outcome("kill", cascades)).phase).toBe("Success");
    expect((await stage.get(clusters, "db")).status.results.map(({ phase }) => phase).sort()).toEqual([
      "Failed",
      "Running",
    ]);
    expect(await stage.outcome("until", clusters)).toMatchObject({ phase: "Success", scheduledJobs: 1 });
    const raw = (selector) =>
      JSON.stringify({
        apiVersion: "chaos-mesh.org/v1alpha1",
        kind: "PodChaos",
        spec: { action: "pod-kill", mode: "all", selector },
      });
    await stage.add(chaosObjects, "abroad", { spec: { raw: raw({ namespaces: ["kube-system"] }) } });
    expect((await stage.outcome("abroad", chaosObjects)).message).toMatch(/a fault stays in its own/);
    await stage.add(chaosObjects, "rest", {
      spec: { raw: raw({ labelSelectors: { "scenario.frisbee.dev/action": "db" } }) },
    });
    expect((await stage.outcome("rest", chaosObjects)).victims).toHaveLength(1);
    expect((await stage.get(clusters, "db")).status.reason).toBe("TooManyJobsHaveFailed");
  },
);

clusterTest(
  "a Service gets its agents, test data and Ingress, and what is not installed is skipped aloud",
  async ({ bareStage: site }) => {
    await site.startOperator("--ingress-domain", "example.com");
    const agent = {
      name: "agent",
      image: images.mpi,
      command: ["sleep", "inf"],
      volumeMounts: [{ name: "own", mountPath: "/own" }],
    };
    await site.add(templates, "agent", {
      spec: { service: { containers: [agent], volumes: [{ name: "own", emptyDir: {} }] } },
    });
    const decorators = {
      telemetry: ["agent", "frisbee.system.telemetry.resources"],
      ingressPort: { number: 80 },
    };
    await site.template("watched", { decorators });
    await site.template("frisbee.system.telemetry.prometheus");
    await site.add(claims, "data", {
      spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Mi" } } },
    });
    await site.scenario(
      [
        { name: "web", action: "Service", service: { templateRef: "watched" } },
        teardown([], { success: ["web"] }),
      ],
      { testData: { volume: { claimName: "data" } } },
    );
    const { spec } = await until(() => site.get(pods, "web"));
    expect(spec).toMatchObject({
      shareProcessNamespace: true,
      volumes: [{ name: "shared" }, { persistentVolumeClaim: { claimName: "data" } }, { name: "own" }],
    });
    expect(spec.containers.map(({ volumeMounts }) => volumeMounts.at(-1))).toEqual([
      { name: "data", mountPath: "/testdata", subPath: "web" },
      agent.volumeMounts[0],
    ]);
    expect((await site.get(ingresses, "web")).spec.rules[0].host).toBe(`web-${site.namespace}.example.com`);
    const status = await site.stepReaches("prometheus", "Running");
    expect(stepOf(status, "prometheus")).toMatchObject({ system: true, phase: "Running" });
    expect(status.conditions.find(({ type }) => type === "Warning").message).toMatch(
      /telemetry.resources.*grafana.*dataviewer/,
    );
    await site.service("alone", { decorators });
    expect((await site.says(/the pod runs/, "alone", frisbeeServices)).conditions).toContainEqual(
      expect.objectContaining({ reason: "Skipped" }),
    );
    expect((await site.get(pods, "alone")).spec.containers).toHaveLength(2);
  },
);
