import { expect, it } from "vitest";
import { batches } from "../../src/infinispan/api/batch.ts";
import { checkers } from "../../src/kinds.ts";
import { examine } from "../../src/manifests/load.ts";
import { batchManifest, stuck } from "../support/batch-site.ts";
import { client } from "../support/site.ts";

const plain = { cluster: "db", config: "ls" };

it.each([
  ["no script", { cluster: "db" }, /exactly one of config and configMap/],
  ["two scripts", { ...plain, config: "", configMap: "x" }, /exactly one of config and configMap/],
  ["no target", { config: "ls" }, /exactly one of cluster and server/],
  ["a bad quantity", { ...plain, container: { memory: "lots" } }, /container.memory/],
  ["three quantities", { ...plain, container: { cpu: "3:2:1" } }, /container.cpu/],
  ["a request above its limit", { ...plain, container: { memory: "1Gi:2Gi" } }, /the limit comes first/],
  ["a password in the URL", stuck({ server: { url: "http://a:b@c", image: "x" } }), /server.url/],
  ["another onError", { ...plain, onError: "ignore" }, /onError/],
])("the API server and the CLI refuse a Batch with %s", async (_, spec, message) => {
  const text = JSON.stringify(batchManifest(spec));
  expect(examine(checkers, [{ name: "f", text }]).diagnostics[0].message).toMatch(message);
  await expect(
    client.create(batches, { metadata: { name: "c", namespace: "default" }, spec }, { dryRun: "All" }),
  ).rejects.toThrow(message);
});
