import { describe, expect } from "vitest";
import { nodes, pods, services } from "../../../src/kube/resources.ts";
import { addClaim, addPodOnClaim, runInPod } from "../../support/claims.ts";
import { muster } from "../../support/cli.ts";
import { test } from "../../support/fixtures.ts";
import {
  cutOffNode,
  listNodes,
  nodeLost,
  reconnectNode,
  runOnNode,
  startNode,
  stopNode,
} from "../../support/nodes.ts";
import { client, sandbox } from "../../support/site.ts";
import { images } from "../../support/specs.ts";
import { until } from "../../support/until.ts";

const command = (...args) => muster(["sandbox", ...args, "--name", sandbox.name]);
const names = ["node-1", "node-2", "node-3", "node-4"];

/** Runs a busybox script in a pod on this node, with the test's folder at /shared. Resolves with the running pod. */
async function startPod(site, nodeName, script, { name = nodeName, image = images.pause, ...spec } = {}) {
  const volumeMounts = [{ name: "shared", mountPath: "/shared" }];
  await site.add(pods, name, {
    metadata: { labels: { name } },
    spec: {
      nodeName,
      containers: [{ name: "c", image, command: ["/bin/busybox", "sh", "-c", script], volumeMounts }],
      volumes: [{ name: "shared", hostPath: { path: site.path("") } }],
      terminationGracePeriodSeconds: 1,
      ...spec,
    },
  });
  return until(async () => {
    const pod = await site.get(pods, name);
    return pod.status.phase === "Running" && pod;
  });
}

const serveName = "echo serving; exec nc -ll -p 80 -e /bin/busybox hostname";

async function ask(site, from, address) {
  const { stdout } = await site.kubectl("exec", from, "--", "/bin/busybox", "nc", "-w", "2", address, "80");
  return stdout.trim();
}

describe("a sandbox with four nodes", () => {
  test("lets pods reach those on other nodes, by address and by Service, and serves their logs", async ({
    bare,
  }) => {
    const started = await Promise.all(names.map((name) => startPod(bare, name, serveName)));
    for (const name of names)
      await bare.add(services, name, { spec: { selector: { name }, ports: [{ port: 80 }] } });
    const checkFrom = async (from) => {
      expect((await bare.kubectl("logs", from)).stdout).toBe("serving\n");
      for (const { metadata, status } of started) {
        expect(await ask(bare, from, status.podIP)).toBe(metadata.name);
        await until(async () => (await ask(bare, from, metadata.name)) === metadata.name);
      }
    };
    await Promise.all(names.map(checkFrom));
  });

  test("has every image on every node, those of an archive too", async ({ bare }) => {
    const ctr = (node, ...args) => runOnNode(node, "ctr", "-n", "k8s.io", "images", ...args);
    const image = `localhost/${bare.namespace}:1`;
    await ctr("node-1", "tag", images.pause, image);
    await ctr("node-1", "export", bare.path("image.tar"), image);
    await ctr("node-1", "rm", image);
    expect(await command("load", bare.path("image.tar"))).toMatchObject({ code: 0, stdout: `${image}\n` });
    for (const name of names)
      expect((await ctr(name, "list", "-q")).split("\n")).toEqual(
        expect.arrayContaining([...sandbox.images, image]),
      );
    await startPod(bare, "node-4", serveName, { image });
  });

  test("stops a node with no goodbye to its peers, evicts its pods, and boots it again", async ({ bare }) => {
    const bootId = async () => (await client.get(nodes, { name: "node-1" })).status.nodeInfo.bootID;
    const before = await bootId();
    const server =
      "trap 'touch /shared/warned' TERM; nc -ll -p 80 -e /bin/busybox sh -c 'echo hello; cat' & wait";
    const patient = { tolerations: [{ operator: "Exists" }] };
    const hasty = {
      name: "hasty",
      tolerations: [{ operator: "Exists", effect: "NoExecute", tolerationSeconds: 1 }],
    };
    const [{ status }] = await Promise.all([
      startPod(bare, "node-1", server, patient),
      startPod(bare, "node-1", serveName, hasty),
    ]);
    const caller = `mkfifo /shared/input; nc ${status.podIP} 80 0<>/shared/input >/shared/heard; touch /shared/closed`;
    await startPod(bare, "node-2", caller);
    await until(() => bare.read("heard") === "hello\n");

    expect((await command("node", "stop", "node-1")).code).toBe(0);
    expect((await command("status")).stdout).toMatch(/^Nodes +node-1, stopped\n +node-2, running\n/m);
    expect((await command("load", "package.json")).stderr).toContain("the node node-1 is stopped");
    await nodeLost("node-1");
    await until(async () => (await bare.get(pods, "hasty")).metadata.deletionTimestamp);
    const lookUp = await bare.kubectl(
      "exec",
      "node-2",
      "--",
      "/bin/busybox",
      "nslookup",
      `kubernetes.default.svc.${sandbox.clusterDomain}`,
    );
    expect(lookUp.stdout).toContain("10.96.0.1");
    expect([bare.has("warned"), bare.has("closed")]).toEqual([false, false]);

    expect((await command("node", "start", "node-1")).code).toBe(0);
    expect(await bootId()).not.toBe(before);
    await until(async () => (await bare.get(pods, "node-1")).status.containerStatuses[0].restartCount === 1);
    await until(async () => !(await bare.get(pods, "hasty")));
  });

  test("ties a volume to its node, and keeps its data while that node is stopped", async ({ bare }) => {
    const sizes = { small: "4Mi", large: "1Gi" };
    for (const [name, size] of Object.entries(sizes)) {
      await addClaim(bare, name, size);
      await addPodOnClaim(bare, name, name, { nodeSelector: { "kubernetes.io/hostname": "node-2" } });
    }
    for (const name of Object.keys(sizes)) await runInPod(bare, name, `echo ${name} >/data/file`);
    expect((await runInPod(bare, "small", "head -c 5M /dev/zero >/data/big")).stderr).toContain("No space");
    await bare.kubectl("delete", "pods", "--all");
    await stopNode("node-2", { wait: false });
    await startNode("node-2");
    for (const name of Object.keys(sizes)) await addPodOnClaim(bare, name, name);
    for (const name of Object.keys(sizes)) {
      expect((await runInPod(bare, name, "cat /data/file")).stdout).toBe(`${name}\n`);
      expect((await bare.get(pods, name)).spec.nodeName).toBe("node-2");
    }
  });

  test("cuts a node off while its pods run on, and reconnects it", async ({ bare }) => {
    const tick = `while :; do echo >>/shared/ticks; sleep 0.2; done & ${serveName}`;
    const [{ status }] = await Promise.all([
      startPod(bare, "node-3", tick),
      startPod(bare, "node-4", serveName),
    ]);
    await cutOffNode("node-3", { wait: false });
    expect(listNodes().map(({ state }) => state)).toEqual(["running", "running", "cut off", "running"]);
    const ticks = bare.read("ticks").length;
    expect(await ask(bare, "node-4", status.podIP)).toBe("");
    await until(() => bare.read("ticks").length > ticks);
    await reconnectNode("node-3");
    await until(async () => (await ask(bare, "node-4", status.podIP)) === "node-3");
    expect((await bare.get(pods, "node-3")).status.containerStatuses[0].restartCount).toBe(0);
  });

  test("names its nodes when it is asked to stop another", async () => {
    expect(await command("node", "stop", "node-5")).toMatchObject({
      code: 1,
      stderr: `muster: the sandbox has no node "node-5"; it has ${names.join(", ")}\n`,
    });
  });
});
