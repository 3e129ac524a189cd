import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { parseAllDocuments } from "yaml";
import { configMaps, jobs, leases, resource, services } from "../src/kube/resources.ts";
import { miniClusters } from "../src/minicluster/api/minicluster.ts";
import { muster } from "./support/cli.ts";
import { clusterTest } from "./support/fixtures.ts";
import { startProxy, writeKubeconfig } from "./support/proxy.ts";
import { client, rbac } from "./support/site.ts";
import { flux, images, manifest, mpich, quiet, untilGo } from "./support/specs.ts";
import { until } from "./support/until.ts";

const stream = (...objects) => objects.map((object) => JSON.stringify(object)).join("\n---\n");
const configMap = (fields) => ({
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { name: "input" },
  ...fields,
});

describe.concurrent("muster run", () => {
  clusterTest(
    "streams output as it comes, exits with the work's code, and never runs it twice",
    async ({ bare }) => {
      const spec = mpich(
        {
          commands: { script: `echo early; ${untilGo}; echo late | tee -a /shared/runs; exit 42` },
          volumes: bare.volumes,
        },
        quiet,
      );
      const { output, done } = bare.startMuster("run", ["-"], stream(manifest(spec)));
      await until(() => output.stdout === "early\n");
      bare.write("go");
      expect(await done).toMatchObject({
        code: 42,
        stdout: "early\nlate\n",
        stderr: expect.stringMatching(/Failed +task 0 in pod c-0-\w+ exited with 42\nmuster: used .*\n$/),
      });
      expect(await bare.run(spec)).toMatchObject({
        code: 42,
        stdout: "early\nlate\n",
        stderr: expect.stringContaining("has run already"),
      });
      expect(bare.lines("runs")).toEqual(["late"]);
    },
  );

  clusterTest(
    "controls only its own objects, applies other kinds first, and --rm deletes them",
    async ({ bare }) => {
      await bare.create(mpich({ command: "true" }), "other");
      const volumes = { input: { path: "/input", configMapName: "input" } };
      const named = (name) => manifest(mpich({ command: "cat /input/text", volumes }, quiet), name);
      const { code, stdout } = await bare.startMuster(
        "run",
        ["-", "--rm"],
        stream(named("a"), named("b"), configMap({ data: { text: "hi\n" } })),
      ).done;
      expect([code, stdout.trim().split("\n").sort()]).toEqual([0, ["a: hi", "b: hi"]]);
      expect(
        (await bare.list(miniClusters)).map(({ metadata, status }) => [
          metadata.name,
          status.observedGeneration,
        ]),
      ).toEqual([["other", 0]]);
      expect(await bare.get(configMaps, "input")).toBeUndefined();
    },
  );

  clusterTest(
    "leaves the controlling to an active operator, and takes over when that stops",
    async ({ site }) => {
      const generated = {
        ...manifest(mpich({ commands: { script: untilGo }, volumes: site.volumes })),
        metadata: { generateName: "g-" },
      };
      const { output, done } = site.startMuster("run", ["-"], stream(generated));
      await until(() => output.stderr.includes("Running"));
      expect(
        site.proxy
          .work()
          .filter(({ method, url, status }) => method === "POST" && url.includes("/jobs") && status === 201),
      ).toHaveLength(1);
      site.operator.child.kill("SIGTERM");
      expect((await site.operator.done).code).toBe(0);
      site.write("go");
      expect((await done).code).toBe(0);
    },
  );

  clusterTest(
    "says on Ctrl-C and on a timeout what is left running, and notices a deletion",
    async ({ bare }) => {
      const input = stream(manifest(mpich({ command: "true" }, { pod: { schedulerName: "nobody" } })));
      const waiting = async () => {
        const started = bare.startMuster("run", ["-"], input);
        await until(() => started.output.stderr.includes("waiting for nobody"));
        return started;
      };
      const first = await waiting();
      first.child.kill("SIGINT");
      expect(await first.done).toMatchObject({
        code: 130,
        stderr: expect.stringContaining("c is left running"),
      });
      expect(await bare.startMuster("run", ["-", "--timeout", "1"], input).done).toMatchObject({
        code: 1,
        stderr: expect.stringContaining("stopped waiting after 1 s"),
      });
      const last = await waiting();
      await bare.delete(miniClusters);
      expect(await last.done).toMatchObject({
        code: 1,
        stderr: expect.stringContaining("c was deleted before it ended"),
      });
    },
  );

  clusterTest("copies bytes exactly through cut logs and failing requests", async ({ bare }) => {
    const proxy = await startProxy(client, join(bare.folder, "flaky"));
    const script = `seq 3000; printf 'caf\\351\\n'; ${untilGo}; seq 3001 6000; printf end; exit 7`;
    let requests = 0;
    proxy.before = ({ url }, response) => {
      if (url.includes("/log?") && url.includes("follow=true")) setTimeout(() => response.destroy(), 300);
      return /\/log\?|\/leases/.test(url) && ++requests % 3 === 0 && response.writeHead(500).end();
    };
    const input = stream(manifest(mpich({ commands: { script }, volumes: bare.volumes }, quiet)));
    const { child, output, done } = bare.startMuster("run", ["-", "--kubeconfig", proxy.kubeconfig], input);
    child.stdout.setEncoding("latin1");
    await until(() => output.stdout.includes("caf") && requests > 8);
    bare.write("go");
    const numbers = (from) => Array.from({ length: 3000 }, (_, index) => `${from + index}\n`).join("");
    expect(await done).toMatchObject({ code: 7, stdout: `${numbers(1)}café\n${numbers(3001)}end` });
    proxy.close();
  });

  clusterTest(
    "takes up its own work again with rights in one namespace, and tidies up when its reader goes",
    async ({ bare }) => {
      const rules = [{ apiGroups: ["*"], resources: ["*"], verbs: ["*"] }];
      await client.apply(resource("rbac.authorization.k8s.io/v1", "ClusterRole"), {
        metadata: { name: "test-tenant" },
        rules,
      });
      const flags = ["-", "--kubeconfig", await bare.user("tenant", "test-tenant")];
      const input = stream(manifest(mpich({ commands: { script: untilGo }, volumes: bare.volumes })));
      const first = bare.startMuster("run", flags, input);
      await until(() => first.output.stderr.includes("Running"));
      first.child.kill("SIGINT");
      await first.done;
      bare.write("go");
      expect((await bare.startMuster("run", [...flags, "--rm"], input).done).code).toBe(0);
      const chatty = bare.startMuster(
        "run",
        [...flags, "--rm"],
        stream(manifest(mpich({ commands: { script: "while sleep 0.1; do date; done" } }), "d")),
      );
      await until(() => chatty.output.stdout);
      chatty.child.stdout.destroy();
      expect((await chatty.done).code).toBe(141);
      expect(await bare.list(miniClusters)).toEqual([]);
    },
  );

  clusterTest(
    "creates nothing when any document is bad, whether we or the server find it",
    async ({ bare }) => {
      const good = manifest(mpich({ command: "true" }));
      const inputs = [
        [
          stream(configMap(), manifest(mpich({ command: "true" }, { size: 0 }))),
          /<stdin>:3:\d+: error: spec.size: must be at least 1/,
        ],
        [stream(good, configMap({ date: {} })), /<stdin>:3:1: .*date/],
        [stream(good, { ...configMap(), kind: "Nonesuch" }), /does not serve Nonesuch/],
        [stream(good, good), /given twice/],
      ];
      for (const [input, message] of inputs) {
        expect(await bare.startMuster("run", ["-"], input).done).toMatchObject({
          code: 2,
          stderr: expect.stringMatching(message),
        });
      }
      expect([
        await bare.list(miniClusters),
        await bare.list(jobs),
        await bare.get(configMaps, "input"),
      ]).toEqual([[], [], undefined]);
    },
  );

  clusterTest(
    "reads CRLF, a byte order mark and a number for a variable as it reads the clean form",
    async ({ bare }) => {
      const lines = [
        "\uFEFF---",
        "apiVersion: flux-framework.org/v1alpha2",
        "kind: MiniCluster",
        "metadata: {name: c}",
        "spec:",
        "  runtime: mpich",
        "  containers:",
        `  - image: ${images.mpi}`,
        "    environment: {N: 4}",
        "    commands:",
        "      script: |",
        "        echo $N",
        "        echo ok",
        "",
      ];
      writeFileSync(join(bare.folder, "windows.yaml"), lines.join("\r\n"));
      expect(await bare.muster("run", join(bare.folder, "windows.yaml"))).toMatchObject({
        code: 0,
        stdout: "4\nok\n",
      });
    },
  );
});

clusterTest("no cluster, no rights and no CRD each get one sentence with the remedy", async ({ bare }) => {
  const input = stream(manifest(mpich({ command: "true" })));
  const file = (name, ...parts) => writeKubeconfig(join(bare.folder, name), ...parts);
  bare.proxy.before = ({ url }, response) =>
    url.includes("flux-framework.org") && response.writeHead(404).end("404 page not found\n");
  const cases = [
    [[], /no Kubernetes cluster is configured; .*--sandbox/],
    [["--kubeconfig", file("closed", { server: "http://127.0.0.1:1" })], /no answer from .*--sandbox/],
    [["--kubeconfig", await bare.user("nobody")], /cannot \w+ resource "miniclusters".*administrator/],
    [["--kubeconfig", bare.proxy.kubeconfig], /muster install --crds-only/],
  ];
  for (const [flags, message] of cases) {
    for (const command of [["run", "-"], ["status", "c"], ["operator"]]) {
      const { code, stderr } = await muster([...command, ...flags], { input });
      expect([code, stderr.trimEnd().split("\n")]).toEqual([1, [expect.stringMatching(message)]]);
    }
  }
});

clusterTest("status, logs and shell show a cluster rank by rank", async ({ site }) => {
  const sidecars = [{ name: "side", image: images.mpi, command: "echo from the sidecar" }];
  const commands = {
    workerPre: "echo waiting; until [ -e /shared/join ]; do sleep 0.2; done",
    script: `echo hello; ${untilGo}`,
  };
  await site.create(mpich({ commands, volumes: site.volumes }, { size: 2, sidecars }));
  const following = site.startMuster("logs", ["-f", "c"]);
  const watching = site.startMuster("status", ["--watch", "mc/c"]);
  await until(async () => (await site.muster("logs", "c", "--rank", "1")).stdout === "waiting\n");
  expect((await site.muster("status", "c")).stdout).toMatch(/^1 +Joining +c-1-\w+ +sandbox$/m);
  site.write("join");
  await site.reaches({ phase: "Running", ready: 2 });
  expect((await site.muster("status")).stdout).toMatch(/^minicluster\/c +Running +2\/2 /m);
  expect(JSON.parse((await site.muster("status", "c", "-o", "json")).stdout).status.phase).toBe("Running");
  expect((await site.muster("logs", "c", "-c", "side")).stdout).toBe("from the sidecar\n");
  const piped = await site.startMuster(
    "shell",
    ["c", "--rank", "1", "--", "bash", "-c", "hostname; cat; echo no >&2; exit 9"],
    "in\n",
  ).done;
  expect(piped).toEqual({ code: 9, stdout: "c-1\nin\n", stderr: "no\n" });
  const topOf = async () => JSON.parse((await site.muster("top", "c", "-o", "json")).stdout).tasks;
  await until(async () => (await topOf()).filter(({ lastLine }) => lastLine === "hello").length === 2);
  const [top, stacks, inTask, inNone] = await Promise.all([
    site.muster("top", "c"),
    site.muster("stacks", "c"),
    site.muster("shell", "c", "--task", "1", "--", "hostname"),
    site.muster("shell", "c", "--task", "2", "--", "hostname"),
  ]);
  expect(top.stdout).toMatch(/^c: 2 tasks in 2 pods.*^. 1 +c-1-\w+ .* hello$/ms);
  expect(stacks).toMatchObject({
    stdout: expect.stringMatching(/^(2 tasks \(0-1\) in 2 pods|task 1 in pod c-1-\w+): /m),
    stderr: expect.stringContaining("the image has no debugger"),
  });
  expect([inTask.stdout, inNone.code, inNone.stderr]).toEqual([
    "c-1\n",
    2,
    expect.stringContaining("no task 2"),
  ]);
  expect((await site.muster("logs", "c", "--rank", "5")).stderr).toContain("rank 5 of c has no pod");
  expect((await site.muster("status", "d")).stderr).toMatch(
    /no MiniCluster, .*Scenario.* d in the namespace/,
  );
  site.write("go");
  expect(await following.done).toMatchObject({ code: 0, stdout: "hello\nhello\n" });
  expect((await watching.done).stdout).toMatch(
    /Succeeded: .*\nexit code 0, 1 attempt\ntime: queue \d+s, scheduling \d+s, image \d+s, join \d+s, work \d+s\n/,
  );
  expect(await site.muster("top", "c")).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/has ended.*muster logs c/),
  });
});

clusterTest("render prints the children as YAML, with the key masked", async () => {
  const { stdout } = await muster(["render", "examples/hello-flux.yaml"]);
  const children = parseAllDocuments(stdout).map((document) => document.toJS());
  expect(children.map(({ kind }) => kind)).toEqual(["ConfigMap", "Secret", "Service", "Job"]);
  expect(children[1].stringData).toEqual({ "curve.cert": "(masked)" });
});

clusterTest(
  "run prints each warning once, whether it comes from the manifest or from the cluster",
  async ({ site }) => {
    await site.add(services, "c", { spec: { ports: [{ port: 80 }] } });
    const { stderr } = await site.run(mpich({ command: "true" }, { pod: { restartPolicy: "Always" } }));
    expect(stderr.split("\n").filter((line) => line.includes("warning"))).toEqual([
      expect.stringMatching(/^<stdin>:1:\d+: warning: spec.pod.restartPolicy: has no effect/),
      "c: warning: the existing Service c is not headless",
    ]);
  },
);

clusterTest("terminal escapes from a pod are shown as text wherever Muster quotes them", async ({ site }) => {
  // Muster quotes what a flux that cannot run says.
  const init = `[ $JOB_COMPLETION_INDEX = 1 ] || sleep 999
    printf '\\033]0;title\\007\\033[2Jlogged\\n'
    echo 'printf "\\033[2Jreported\\b\\n" >&2; exit 1' >/tmp/flux; chmod +x /tmp/flux; PATH=/tmp:$PATH`;
  const { stderr } = await site.run(
    flux({ image: images.mpi, command: "true", commands: { init } }, { size: 2 }),
  );
  const { stdout } = await site.muster("status", "c");
  expect([stderr, stdout]).toEqual([
    expect.stringContaining("\nlogged\n"),
    expect.stringMatching(/^1 +Failed .*reported/m),
  ]);
  expect(stderr + stdout).not.toMatch(/[^\P{Cc}\n]/u);
});

clusterTest("run claims nothing for a user who could not control it", async ({ bare }) => {
  const role = `${bare.namespace}-user`;
  const rules = [
    { apiGroups: ["*"], resources: ["miniclusters", "pods", "pods/log", "leases"], verbs: ["*"] },
  ];
  await client.create(rbac("ClusterRole"), { metadata: { name: role }, rules });
  const run = bare.startMuster(
    "run",
    ["-", "--kubeconfig", await bare.user("user", role)],
    JSON.stringify(manifest(mpich({ command: "echo ran" }))),
  );
  await until(() => run.output.stderr.includes("waiting for an operator"));
  expect(await bare.list(leases)).toEqual([]);
  await bare.startOperator();
  expect(await run.done).toMatchObject({ code: 0, stdout: "ran\n" });
});
