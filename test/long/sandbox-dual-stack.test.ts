import { existsSync } from "node:fs";
import { basename } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { Client } from "../../src/kube/client.ts";
import { pods } from "../../src/kube/resources.ts";
import { skipNote } from "../support/optional.ts";
import { hostView, ownSandbox, processesWith } from "../support/own-sandbox.ts";
import { flux, images, mpich } from "../support/specs.ts";

// The last test takes the sandbox down, and shares it with the others because a boot is slow.
describe.skipIf(!existsSync("/proc/net/if_inet6"))("a dual-stack sandbox with two nodes", () => {
  const { command, inspect, run } = ownSandbox("test-dual-stack");
  const before = hostView();
  let sandbox;

  beforeAll(async () => {
    await command("down");
    expect(await command("up", "--nodes", "2", "--ip-family", "dual-ipv6-first")).toMatchObject({ code: 0 });
    sandbox = await inspect();
  });
  afterAll(() => command("down"));

  it.concurrent.for([
    ["mpich", mpich],
    ["flux", flux],
  ])("runs a MiniCluster under %s, though a pod's first address is IPv6", async ([name, spec], { skip }) => {
    if (spec === flux && !sandbox.images.includes(images.flux)) skip(skipNote("Flux"));
    const { code, stdout, stderr } = await run(spec({ command: "mpi-hello" }, { size: 2 }), name);
    expect(code, stderr).toBe(0);
    expect(stdout).toContain(`rank 1/2 on ${name}-1 sum 1`);
    const client = Client.connect({ kubeconfig: sandbox.kubeconfig, env: {} });
    const [lead] = await client.list(pods, {
      namespace: "default",
      labelSelector: `job-name=${name},batch.kubernetes.io/job-completion-index=0`,
    });
    expect(lead.status.podIPs).toEqual([
      { ip: expect.stringMatching(/^fd00:88:/) },
      { ip: expect.stringMatching(/^10\.88\./) },
    ]);
  });

  it("leaves no process, mount, link, cgroup or file after down, with a node stopped", async () => {
    const processes = () => processesWith("cgroup", basename(sandbox.cgroups[0]));
    const kubelets = () => processes().filter((name) => name === "kubelet");
    expect(kubelets()).toHaveLength(2);
    expect((await command("node", "stop", "node-1")).code).toBe(0);
    expect(kubelets()).toHaveLength(1);
    expect((await command("down")).code).toBe(0);
    expect(processes()).toEqual([]);
    expect([sandbox.folder, ...sandbox.cgroups].filter(existsSync)).toEqual([]);
    expect(hostView()).toEqual(before);
  });
});
