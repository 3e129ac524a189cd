import { existsSync } from "node:fs";
import { describe, expect } from "vitest";
import { claims, events, resource } from "../../src/kube/resources.ts";
import { addClaim, addPodOnClaim, runInPod } from "../support/claims.ts";
import { clusterTest } from "../support/fixtures.ts";
import { client } from "../support/site.ts";
import { until } from "../support/until.ts";

const volumes = resource("v1", "PersistentVolume");

async function volumeOf(site, claim) {
  const name = await until(async () => (await site.get(claims, claim)).spec.volumeName, 60);
  return client.get(volumes, { name });
}

async function expand(site, name, storage) {
  const spec = { resources: { requests: { storage } } };
  await client.patch(claims, { namespace: site.namespace, name }, { spec });
  await until(async () => (await site.get(claims, name)).status.capacity.storage === storage);
  expect((await volumeOf(site, name)).spec.capacity).toEqual({ storage });
}

describe.concurrent("a volume of the sandbox's default class", () => {
  for (const size of ["8Mi", "1Gi"]) {
    clusterTest(`of ${size} needs fsGroup, outlives its pod, and goes with its claim`, async ({ bare }) => {
      const user = { runAsUser: 1000, runAsGroup: 1000 };
      await addClaim(bare, "data", size);
      await addPodOnClaim(bare, "stranger", "data", { securityContext: user });
      const { metadata, spec } = await volumeOf(bare, "data");
      expect(spec.nodeAffinity.required.nodeSelectorTerms).toEqual([
        { matchExpressions: [{ key: "kubernetes.io/hostname", operator: "In", values: ["sandbox"] }] },
      ]);
      expect(await runInPod(bare, "stranger", "stat -c '%u:%g %a' /data; touch /data/file")).toMatchObject({
        stdout: "0:0 755\n",
        stderr: expect.stringContaining("Permission denied"),
      });
      await bare.kubectl("delete", "pod", "stranger", "--grace-period=1");

      await addPodOnClaim(bare, "writer", "data", { securityContext: { ...user, fsGroup: 2000 } });
      expect(await runInPod(bare, "writer", "echo kept >/data/file")).toMatchObject({ code: 0 });
      await bare.kubectl("delete", "pod", "writer", "--grace-period=1");
      await addPodOnClaim(bare, "reader", "data");
      expect((await runInPod(bare, "reader", "cat /data/file")).stdout).toBe("kept\n");
      await expand(bare, "data", "2Gi");

      expect(existsSync(spec.local.path)).toBe(true);
      await bare.kubectl("delete", "pod/reader", "pvc/data");
      await until(async () => !(await client.get(volumes, metadata)));
      await until(() => !existsSync(spec.local.path));
    });
  }

  clusterTest("fills up if it is small, and grows under a running pod", async ({ bare }) => {
    await addClaim(bare, "data", "4Mi");
    await addPodOnClaim(bare, "c", "data");
    await volumeOf(bare, "data");
    const write = () => runInPod(bare, "c", "head -c 6M /dev/zero >/data/file; stat -c %s /data/file");
    expect(await write()).toMatchObject({
      stdout: `${4 * 2 ** 20}\n`,
      stderr: expect.stringContaining("No space left on device"),
    });
    await expand(bare, "data", "8Mi");
    expect(await write()).toMatchObject({ stdout: `${6 * 2 ** 20}\n`, stderr: "" });
  });

  clusterTest("is refused to a claim that asks for what a disk cannot give", async ({ bare }) => {
    const refused = {
      ReadWriteMany: { accessModes: ["ReadWriteMany"] },
      ReadOnlyMany: { accessModes: ["ReadWriteOnce", "ReadOnlyMany"] },
      selector: { selector: { matchLabels: { a: "b" } } },
      dataSource: { dataSource: { kind: "PersistentVolumeClaim", name: "other" } },
    };
    for (const [word, spec] of Object.entries(refused)) {
      const name = word.toLowerCase();
      await addClaim(bare, name, "1Mi", spec);
      await addPodOnClaim(bare, name, name);
      const fieldSelector = `involvedObject.name=${name},reason=ProvisioningFailed`;
      const selection = { namespace: bare.namespace, fieldSelector };
      const event = await until(async () => (await client.list(events, selection))[0], 60);
      expect(event).toMatchObject({ type: "Warning", message: expect.stringContaining(word) });
      expect((await bare.get(claims, name)).status.phase).toBe("Pending");
    }
  });
});
