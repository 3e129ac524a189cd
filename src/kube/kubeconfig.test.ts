import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { afterAll, expect, it } from "vitest";
import { loadKubeconfig } from "./kubeconfig.ts";

const folder = mkdtempSync(join(tmpdir(), "muster-test-"));
afterAll(() => rmSync(folder, { recursive: true }));

function file(name, contexts) {
  const config = {
    "current-context": contexts[0],
    clusters: contexts.map((context) => ({
      name: context,
      cluster: { server: `https://${name}.invalid`, "certificate-authority": "ca.crt" },
    })),
    contexts: contexts.map((context) => ({ name: context, context: { cluster: context, user: "" } })),
  };
  writeFileSync(join(folder, name), JSON.stringify(config));
  return join(folder, name);
}

const env = {
  KUBECONFIG: [file("first", ["a"]), join(folder, "absent"), file("second", ["b", "a"])].join(delimiter),
};

it("the first file of KUBECONFIG to define a name wins, and paths are relative to it", () => {
  expect(loadKubeconfig({ env }).config.getCurrentCluster()).toMatchObject({
    server: "https://first.invalid",
    caFile: join(folder, "ca.crt"),
  });
  expect(loadKubeconfig({ env, context: "b" }).config.getCurrentCluster().server).toBe(
    "https://second.invalid",
  );
});

it("a pod with no kubeconfig uses its service account", () => {
  const { config } = loadKubeconfig({ env: { HOME: folder, KUBERNETES_SERVICE_HOST: "10.0.0.1" } });
  expect(config.getCurrentUser().authProvider.config.tokenFile).toMatch(/serviceaccount\/token$/);
});

it("the error names a missing file, context or cluster", () => {
  expect(() => loadKubeconfig({ env, kubeconfig: join(folder, "absent") })).toThrow(
    /cannot read the kubeconfig .*absent/,
  );
  expect(() => loadKubeconfig({ env, context: "z" })).toThrow('no context named "z"');
  expect(() => loadKubeconfig({ env: { HOME: folder } })).toThrow("no Kubernetes cluster is configured");
});
