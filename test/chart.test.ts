import { expect, it } from "vitest";
import { parseAllDocuments } from "yaml";
import { calls } from "../src/kinds/call/api/call.ts";
import { jobs, leases, namespaces, pods } from "../src/kube/resources.ts";
import { onGrid } from "./support/batch-site.ts";
import { muster } from "./support/cli.ts";
import { infinispanTest } from "./support/fixtures.ts";
import { chart, helm } from "./support/helm.ts";
import { killContainer } from "./support/node.ts";
import { client } from "./support/site.ts";
import { images, mpich, restricted } from "./support/specs.ts";
import { until } from "./support/until.ts";

const dryRun = async (flags) =>
  JSON.parse(
    (await muster(["install", "--dry-run", "-o", "json", "--image", "x:1", ...flags])).stdout,
  ).items.filter(({ kind }) => kind !== "Namespace");

/** By kind and name, without what tells the two tools apart. */
function comparable(objects) {
  const marks = (key, value) =>
    key === "app.kubernetes.io/managed-by" || value?.["helm.sh/resource-policy"] ? undefined : value;
  return Object.fromEntries(
    objects.map((object) => [
      `${object.kind}/${object.metadata.name}`,
      JSON.parse(JSON.stringify(object, marks)),
    ]),
  );
}

it.concurrent.each([
  ["by default", "muster-system", "", {}],
  [
    "for one namespace",
    "1234",
    "--namespaced --controllers call,batch --replicas 1",
    { namespaced: true, controllers: ["call", "batch"], replicas: 1 },
  ],
  [
    "with every setting",
    "ops",
    "--controllers call --requests cpu=1,memory=1Gi --limits memory=2Gi --lease-namespace ops --lease-seconds 30 --image-pull-secret pull --cluster-domain a.b --prometheus-url http://p:9090 --prometheus-token-secret token",
    {
      controllers: ["call"],
      resources: { requests: { cpu: "1", memory: "1Gi" }, limits: { memory: "2Gi" } },
      leaseNamespace: "ops",
      leaseSeconds: 30,
      imagePullSecret: "pull",
      clusterDomain: "a.b",
      prometheusUrl: "http://p:9090",
      prometheusTokenSecret: "token",
    },
  ],
])("the chart and muster install make the same objects %s", async (_, namespace, flags, values) => {
  const text = await helm("template", "muster", chart, "-n", namespace, "--kube-version", "1.31.0", {
    image: "x:1",
    ...values,
  });
  const rendered = parseAllDocuments(text)
    .map((document) => document.toJS({ maxAliasCount: 0 }))
    .filter(Boolean);
  expect(comparable(rendered)).toEqual(
    comparable(await dryRun(["-n", namespace, ...flags.split(" ").filter(Boolean)])),
  );
});

it("the chart refuses a missing image and an unknown value", async () => {
  await expect(helm("template", chart)).rejects.toThrow(/set image/);
  await expect(helm("template", chart, { image: "x", replica: 1 })).rejects.toThrow(/replica/);
});

it("no role has a wildcard, a node or a way to read Secrets, and only Calls bring exec", async () => {
  const rightsOf = (objects, name = /./) =>
    objects
      .filter(({ metadata }) => name.test(metadata.name))
      .flatMap(({ rules = [] }) => rules)
      .flatMap(({ apiGroups, resources, verbs }) => verbs.map((verb) => `${verb} ${apiGroups}/${resources}`));
  const all = await dryRun([]);
  expect(rightsOf(all).filter((right) => /\*|nodes|secrets|escalate|bind /.test(right))).toEqual([
    "create /secrets",
  ]);
  expect(rightsOf(all, /-(view|edit)$/).filter((right) => right.includes("/status"))).toEqual([]);
  expect(rightsOf(await dryRun(["--controllers", "minicluster,service,batch"])).join()).not.toContain("exec");
});

infinispanTest(
  "the chart's operator, in a restricted namespace, runs each kind once although its leader is killed",
  async ({ bareBatch: site, onTestFinished }) => {
    const { namespace } = site;
    await client.patch(
      namespaces,
      { name: namespace },
      { metadata: { labels: { "pod-security.kubernetes.io/enforce": "restricted" } } },
    );
    await site.login();
    onTestFinished(() => helm("uninstall", "muster", "-n", namespace));
    await helm("install", "muster", chart, "-n", namespace, {
      image: images.operator,
      namespaced: true,
      crds: false,
    });
    const script = "echo started; until [ -e /tmp/go ]; do sleep 0.2; done";
    await site.create(
      mpich({ commands: { script }, securityContext: { ...restricted, readOnlyRootFilesystem: false } }),
      "m",
    );
    const append = ["bash", "-c", "echo $0 >>/tmp/ran", "line"];
    await site.add(calls, "before", { spec: { miniCluster: { name: "m" }, command: append } });
    await site.kubectl("wait", "--for=condition=Complete", "call/before", "--timeout=150s");
    await site.batch(onGrid(`create counter --type=strong ${namespace}\nadd ${namespace}`));
    const held = ["bash", "-c", "echo held >>/tmp/ran; sleep 600"];
    await site.add(calls, "during", { spec: { miniCluster: { name: "m" }, command: held } });
    const lead = (await site.list(pods, "job-name=m"))[0].metadata.name;
    const ran = async () => (await site.kubectl("exec", lead, "--", "cat", "/tmp/ran")).stdout;
    await until(async () => (await ran()).includes("held"));

    const holder = async () => (await site.get(leases, "muster-local")).spec.holderIdentity;
    const first = await holder();
    const leader = await site.get(pods, first.split("_")[0]);
    await killContainer(leader);
    await site.add(calls, "after", { spec: { miniCluster: { name: "m" }, command: append } });
    await site.kubectl("wait", "--for=condition=Complete", "call/after", "--timeout=150s");
    expect([await holder(), await ran()]).toEqual([expect.not.stringContaining(first), "line\nheld\nline\n"]);
    await site.kubectl("exec", lead, "--", "touch", "/tmp/go");
    expect(
      (await site.kubectl("wait", "--for=condition=Complete", "mc/m", "batch/c", "--timeout=100s")).code,
    ).toBe(0);
    expect((await site.get(calls, "during")).status.results).toMatchObject([{ reason: "OutcomeUnknown" }]);
    expect([await site.rest(`counters/${namespace}`), (await site.kubectl("logs", lead)).stdout]).toEqual([
      "1",
      "started\n",
    ]);
    expect((await site.list(jobs)).map(({ status }) => status.failed ?? 0)).toEqual([0, 0]);
  },
);
