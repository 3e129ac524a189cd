import { expect } from "vitest";
import { resource } from "../../src/kube/resources.ts";
import { addClaim } from "../support/claims.ts";
import { clusterTest } from "../support/fixtures.ts";
import { client } from "../support/site.ts";

clusterTest("a sandbox with no node has the default StorageClass too", async ({ bare }) => {
  expect((await addClaim(bare, "data", "1Mi")).spec.storageClassName).toBe("standard");
  const classes = resource("storage.k8s.io/v1", "StorageClass", "storageclasses");
  expect(await client.get(classes, { name: "standard" })).toMatchObject({
    volumeBindingMode: "WaitForFirstConsumer",
    reclaimPolicy: "Delete",
    allowVolumeExpansion: true,
  });
});
