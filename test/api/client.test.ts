import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { Cache } from "../../src/controller/cache.ts";
import { Client } from "../../src/kube/client.ts";
import { configMaps } from "../../src/kube/resources.ts";
import { watch } from "../../src/kube/watch.ts";
import { clusterTest } from "../support/fixtures.ts";
import { writeKubeconfig } from "../support/proxy.ts";
import { until } from "../support/until.ts";

const viaProxy = ({ proxy }) => Client.connect({ kubeconfig: proxy.kubeconfig, env: {} });
const add = (site, name) => site.add(configMaps, name, { metadata: { labels: { watched: "" } } });

/** Records what a watch reports, as "listed a,b" and "changed c". */
async function record(site, onTestFinished, options = {}) {
  const stop = new AbortController();
  const seen = [];
  const follow = async () => {
    for await (const event of watch(viaProxy(site), configMaps, {
      namespace: site.namespace,
      labelSelector: "watched",
      signal: stop.signal,
      ...options,
    })) {
      if (event.type !== "failed")
        seen.push(`${event.type} ${(event.objects ?? [event.object]).map(({ metadata }) => metadata.name)}`);
    }
  };
  const following = follow();
  onTestFinished(() => Promise.all([stop.abort(), following]));
  await until(() => site.proxy.watches.size > 0);
  return seen;
}

clusterTest(
  "a watch resumes after a cut and a 429, missing nothing and listing once",
  async ({ bare, onTestFinished }) => {
    await add(bare, "a");
    const seen = await record(bare, onTestFinished);
    let refusals = 0;
    bare.proxy.before = ({ isWatch }, response) =>
      isWatch && refusals++ < 2 && response.writeHead(429, { "retry-after": "1" }).end();
    for (const open of bare.proxy.watches) open.cut();
    await add(bare, "b");
    await bare.delete(configMaps, "a");
    await until(() => seen.length === 3);
    expect([seen, refusals]).toEqual([["listed a", "changed b", "deleted a"], 3]);
  },
);

clusterTest("a watch that stalls in silence is replaced", async ({ bare, onTestFinished }) => {
  const seen = await record(bare, onTestFinished, { seconds: 3 });
  for (const open of bare.proxy.watches) open.stall();
  await add(bare, "a");
  await until(() => seen.includes("changed a"));
  expect(seen).toEqual(["listed ", "changed a"]);
});

clusterTest("a watch whose history is gone lists afresh", async ({ bare, onTestFinished }) => {
  const seen = await record(bare, onTestFinished);
  const gone = `${JSON.stringify({ type: "ERROR", object: { code: 410, reason: "Expired", message: "too old" } })}\n`;
  bare.proxy.before = async (_, response) => {
    bare.proxy.before = undefined;
    await add(bare, "a");
    return response.writeHead(200).end(gone);
  };
  for (const open of bare.proxy.watches) open.cut();
  await until(() => seen.length === 2);
  expect(seen).toEqual(["listed ", "listed a"]);
});

clusterTest("a long list comes in pages, over one connection", async ({ bare }) => {
  for (let batch = 0; batch < 26; batch++)
    await Promise.all(Array.from({ length: 20 }, (_, index) => add(bare, `m-${batch}-${index}`)));
  expect(
    await viaProxy(bare).list(configMaps, {
      namespace: bare.namespace,
      labelSelector: "watched",
      metadataOnly: true,
    }),
  ).toHaveLength(520);
  expect([bare.proxy.requests.length, bare.proxy.connections]).toEqual([2, 1]);
});

for (const way of ["a token file", "a credential plugin"]) {
  clusterTest(`a token that the server no longer takes is renewed from ${way}`, async ({ bare }) => {
    const { clusters, users } = JSON.parse(
      readFileSync(await bare.user("reader", "muster-controller"), "utf8"),
    );
    const file = join(bare.folder, "token");
    const apiVersion = "client.authentication.k8s.io/v1";
    const issue = (token) =>
      writeFileSync(
        file,
        way === "a token file"
          ? token
          : JSON.stringify({ apiVersion, kind: "ExecCredential", status: { token } }),
      );
    const user =
      way === "a token file" ? { tokenFile: file } : { exec: { apiVersion, command: "cat", args: [file] } };
    const client = Client.connect({
      kubeconfig: writeKubeconfig(join(bare.folder, "renewed"), clusters[0].cluster, user),
      env: {},
    });
    issue("expired");
    await expect(client.list(configMaps, { namespace: bare.namespace })).rejects.toMatchObject({
      status: 401,
    });
    issue(users[0].user.token);
    expect(await client.list(configMaps, { namespace: bare.namespace, labelSelector: "none" })).toEqual([]);
  });
}

for (const step of ["trim", "onChange"]) {
  clusterTest(
    `a cache whose ${step} throws on a change recovers, and misses nothing`,
    async ({ bare, onTestFinished }) => {
      const stop = new AbortController();
      onTestFinished(() => stop.abort());
      const warnings = [];
      let isBroken = false;
      const throwOnce = (value) => {
        if (!isBroken) return value;
        isBroken = false;
        throw new Error("broken");
      };
      const options = {
        namespace: bare.namespace,
        labelSelector: "watched",
        ownerKey: () => "",
        onChange: () => undefined,
      };
      const cache = new Cache(configMaps, { ...options, [step]: throwOnce });
      await cache.start(viaProxy(bare), { warn: ({ error }) => warnings.push(error) }, stop.signal);
      isBroken = true;
      await add(bare, "a");
      await until(() => warnings.length > 0, 20);
      await add(bare, "b");
      await until(() => cache.ownedBy("").length === 2 && cache.staleMs === 0, 20);
      expect(warnings).toEqual(["broken"]);
    },
  );
}

clusterTest(
  "an optional cache outlasts the refusals of an API server that has just restarted",
  async ({ bare, onTestFinished }) => {
    const stop = new AbortController();
    onTestFinished(() => stop.abort());
    const options = {
      namespace: bare.namespace,
      labelSelector: "watched",
      ownerKey: () => "",
      onChange: () => undefined,
    };
    const cache = new Cache(configMaps, { ...options, isOptional: true });
    const warnings = [];
    await cache.start(viaProxy(bare), { warn: ({ error }) => warnings.push(error) }, stop.signal);
    await until(() => bare.proxy.watches.size > 0);
    bare.proxy.before = (_, response) => response.writeHead(403).end('{"message":"not synced"}');
    for (const watching of bare.proxy.watches) watching.cut();
    await until(() => warnings.some((warning) => warning.includes("not synced")), 20);
    bare.proxy.before = undefined;
    await add(bare, "a");
    await until(() => cache.ownedBy("").length === 1, 20);
    expect(cache.isAbandoned).toBe(false);
  },
);
