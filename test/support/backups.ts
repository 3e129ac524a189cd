import { readFileSync } from "node:fs";
import { parseAllDocuments } from "yaml";
import { claims, resource } from "../../src/kube/resources.ts";
import { client } from "./site.ts";

/** The objects of an example. */
export function objectsOf(name) {
  return parseAllDocuments(readFileSync(`examples/${name}.yaml`, "utf8")).map((document) => document.toJS());
}

/** Gives a site the claim `backups`, which leads to its shared folder. */
export async function addBackupClaim(site) {
  const size = { storage: "1Gi" };
  const shared = { accessModes: ["ReadWriteMany"], storageClassName: "" };
  await client.create(resource("v1", "PersistentVolume"), {
    metadata: { name: site.namespace },
    spec: {
      ...shared,
      capacity: size,
      hostPath: { path: site.path("") },
      claimRef: { namespace: site.namespace, name: "backups" },
    },
  });
  await site.add(claims, "backups", { spec: { ...shared, resources: { requests: size } } });
}
