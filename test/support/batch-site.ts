import { text } from "node:stream/consumers";
import { batches } from "../../src/infinispan/api/batch.ts";
import { infinispans } from "../../src/infinispan/api/clusters.ts";
import { openLog } from "../../src/kube/logs.ts";
import {
  definitions,
  jobs,
  pods,
  resource,
  secrets,
  services,
  statefulSets,
} from "../../src/kube/resources.ts";
import { helmStatefulSet, host, identities, login, restRequest, startServer } from "./infinispan-server.ts";
import { client, Site } from "./site.ts";
import { images } from "./specs.ts";
import { until } from "./until.ts";

const endpointSlices = resource("discovery.k8s.io/v1", "EndpointSlice");

/** The fields of a Batch for the shared server, once `site.login()` has made its Secret. */
export const onServer = (config, fields) => ({
  server: { url: `http://${host}:11223`, secretName: "login", image: images.infinispan },
  config,
  ...fields,
});

/** The fields of a Batch whose pod never starts, and so needs no Infinispan. */
export const stuck = (fields) => ({
  server: { url: "http://nowhere:11222", image: "localhost/absent:1" },
  config: "ls",
  ...fields,
});

export const batchManifest = (spec, name = "c") => ({
  apiVersion: batches.apiVersion,
  kind: "Batch",
  metadata: { name },
  spec,
});

/** The conditions of an Infinispan that is ready for a Batch. */
export const stable = ["PreliminaryChecksPassed", "wellFormed"].map((type) => ({ type, status: "True" }));

/** Enough of a CRD for the API server to hold the Infinispan operator's resource. */
export const infinispanDefinition = {
  metadata: { name: "infinispans.infinispan.org" },
  spec: {
    group: "infinispan.org",
    scope: "Namespaced",
    names: { kind: "Infinispan", plural: "infinispans" },
    versions: [
      {
        name: "v1",
        served: true,
        storage: true,
        schema: { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } },
      },
    ],
  },
};

export const reasonOf = (status) => status.conditions?.find(({ type }) => type === "Complete")?.reason;

/** A site with the means to make Batches and their clusters. */
export class BatchSite extends Site {
  controllers = ["batch"];

  batch(spec, name = "c") {
    return this.add(batches, name, { spec });
  }

  async status(name = "c") {
    return (await this.get(batches, name))?.status ?? {};
  }

  /** Waits for a status message that matches. Throws at once if the Batch ends with another. */
  says(pattern, name = "c") {
    return until(async () => {
      const status = await this.status(name);
      if (pattern.test(status.message)) return status;
      if (status.completionTime) throw new Error(`${name} ended as ${status.phase}: ${status.message}`);
    });
  }

  /** Creates a Batch, and resolves with its final status. */
  async finish(spec, name = "c") {
    await this.batch(spec, name);
    return this.ended(name);
  }

  job(name = "c") {
    return until(() => this.get(jobs, name));
  }

  pod(name = "c") {
    return until(async () => (await this.list(pods, `infinispan_batch=${name}`))[0]);
  }

  async log(name = "c") {
    return text(await openLog(client, await this.pod(name), { container: "batch" }));
  }

  /** Starts the shared server if need be, and creates a Secret with credentials for it. */
  async login(name = "login", stringData = login) {
    await startServer();
    await this.add(secrets, name, { stringData });
  }

  /** Creates what the Infinispan operator would: an Infinispan, and a Secret and Service for the shared server. */
  async infinispan(name, fields = {}) {
    await client.apply(definitions, infinispanDefinition);
    const url = `http://${login.username}:${encodeURIComponent(login.password)}@${name}-admin:11223`;
    await this.add(secrets, `${name}-generated-operator-secret`, {
      stringData: { ...login, "cli.properties": `autoconnect-url=${url}` },
    });
    await this.add(services, `${name}-admin`, { spec: { type: "ExternalName", externalName: host } });
    const status = { conditions: stable, operand: { image: images.infinispan } };
    return until(() => this.add(infinispans, name, { status, ...fields }).catch(() => undefined));
  }

  /** Creates a Helm release's objects. Its Service and probe lead to the shared server, to save starting one. */
  async release(name, certificate) {
    const address = await startServer();
    await this.add(secrets, `${name}-generated-secret`, { stringData: { "identities-batch": identities } });
    if (certificate) await this.add(secrets, `${name}-tls`, { data: certificate });
    await this.add(services, name, { spec: { ports: [{ port: 11222 }] } });
    await this.add(endpointSlices, name, {
      metadata: { labels: { "kubernetes.io/service-name": name } },
      addressType: "IPv4",
      endpoints: [{ addresses: [address] }],
      ports: [{ name: "", port: certificate ? 11222 : 11223 }],
    });
    await this.add(
      statefulSets,
      name,
      helmStatefulSet(name, { address, container: { command: ["sleep", "inf"] } }, !!certificate),
    );
  }

  rest(path, method) {
    return restRequest(path, method);
  }

  async close() {
    for (const set of await this.list(statefulSets)) await client.delete(statefulSets, set);
    await super.close();
  }
}
