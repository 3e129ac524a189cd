import { expect } from "vitest";
import { resource } from "../../src/kube/resources.ts";
import { acceptedPodSpec } from "../../src/workspace/cluster/create.ts";
import { newRecord, podSpecs, recordedPod, smallResources } from "../../src/workspace/cluster/objects.ts";
import { clusterTest } from "../support/fixtures.ts";
import { client } from "../support/site.ts";
import { until } from "../support/until.ts";

const quotas = resource("v1", "ResourceQuota");

clusterTest(
  "a workspace's pod keeps its user when a full quota gains room between two tries",
  async ({ bare }) => {
    await bare.add(quotas, "none", { spec: { hard: { pods: "0" } } });
    await until(async () => (await bare.get(quotas, "none")).status?.hard);
    const record = newRecord({ namespace: bare.namespace, name: "w", pod: { image: "any" } });
    const specs = podSpecs(record, recordedPod(record));
    const accepted = (through) => acceptedPodSpec(through, record.metadata, specs);
    const refusal = () => accepted(client).then(() => "", String);
    await until(async () => (await refusal()).includes("exceeded quota"));

    let tries = 0;
    const create = async (...args) => {
      try {
        return await client.create(...args);
      } finally {
        if (++tries === smallResources.length) {
          await bare.delete(quotas, "none");
          await until(async () => !(await refusal()));
        }
      }
    };
    await expect(accepted({ create })).rejects.toThrow("exceeded quota");
    expect((await accepted(client)).securityContext.runAsUser).toBe(65_532);
  },
);
