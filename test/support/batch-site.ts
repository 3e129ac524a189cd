import { text } from "node:stream/consumers";
import { batches } from "../../src/kinds/batch/api/batch.ts";
import { statefulSets } from "../../src/kinds/batch/controller/helm.ts";
import { infinispans } from "../../src/kinds/batch/controller/infinispan.ts";
import { openLog } from "../../src/kube/logs.ts";
import { definitions, jobs, pods, resource, secrets, services } from "../../src/kube/resources.ts";
import { gridAddress, host, identities, login, releaseShape } from "./grid.ts";
import { client, Site } from "./site.ts";
import { images } from "./specs.ts";
import { until } from "./until.ts";

const endpointSlices = resource("discovery.k8s.io/v1", "EndpointSlice");

/** The fields of a Batch for the shared server, once `site.login()` has made its Secret. */
export const onGrid = (config, fields) => ({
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

  /** Waits for a message. Ending with another fails at once. */
  says(pattern, name = "c") {
    return until(async () => {
      const status = await this.status(name);
      if (pattern.test(status.message)) return status;
      if (status.completionTime) throw new Error(`${name} ended as ${status.phase}: ${status.message}`);
    });
  }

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

  async login(name = "login", stringData = login) {
    await gridAddress();
    await this.add(secrets, name, { stringData });
  }

  /** Acts out the Infinispan operator: its resource, and a Secret and admin Service for the shared server. */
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

  /** A release whose Service and probe lead to the shared server, so that it costs no server of its own. */
  async release(name, certificate) {
    const address = await gridAddress();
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
      releaseShape(name, { address, container: { command: ["sleep", "inf"] } }, !!certificate),
    );
  }

  /** The body of a REST request to the shared server, made without the CLI. */
  async rest(path, method = "GET") {
    const authorization = Buffer.from(`${login.username}:${login.password}`).toString("base64");
    const request = `${method} /rest/v2/${path} HTTP/1.1\r\nHost: grid\r\nConnection: close\r\nAuthorization: Basic ${authorization}\r\n\r\n`;
    const line = 'exec 3<>/dev/tcp/127.0.0.1/11223; printf %s "$0" >&3; cat <&3';
    const { stdout } = await this.kubectl("exec", "-n", "grid", "grid-0", "--", "bash", "-c", line, request);
    return / 200 /.test(stdout) ? stdout.split("\r\n\r\n")[1] : stdout.split("\r\n")[0];
  }

  async close() {
    for (const set of await this.list(statefulSets)) await client.delete(statefulSets, set);
    await super.close();
  }
}
