import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { childrenFor } from "../../src/cli/render.ts";
import { crds } from "../../src/install/crds.ts";
import { checkers } from "../../src/kinds.ts";
import { examine } from "../../src/manifests/load.ts";
import { miniClusters } from "../../src/minicluster/api/minicluster.ts";
import { filledManifest } from "../support/kubeflow-corpus.ts";
import { client } from "../support/site.ts";
import { corpus } from "../support/specs.ts";

const dryRun = { dryRun: "All", fieldValidation: "Strict" };

function examineFiles(files) {
  const read = (name) => (name.includes("/kubeflow/") ? filledManifest(name) : readFileSync(name, "utf8"));
  const sources = files.map((name) => ({ name, text: read(name) }));
  return examine(checkers, sources, { warnForKubectl: true });
}

/** Checks the objects of one file, which may use the Templates of the others. */
async function expectAdmitted(file, ...others) {
  const { objects: all, diagnostics } = examineFiles([file, ...others]);
  const objects = all.filter(({ origin }) => origin.source === file);
  expect(diagnostics.filter(({ severity }) => severity === "error")).toEqual([]);
  expect(objects.some(({ checked }) => checked)).toBe(true);
  for (const { checked, object } of objects) {
    if (checked)
      await client.create(
        checked.resource,
        { ...object, metadata: { ...object.metadata, namespace: "default" } },
        dryRun,
      );
  }
  for (const loaded of objects) {
    const children = (await childrenFor(loaded, {}, all)) ?? [];
    if (loaded.object.kind === "Scenario") expect(children).not.toEqual([]);
    if (loaded.checked?.resource === miniClusters)
      expect(children.map(({ kind }) => kind.kind)).toContain("Job");
    for (const { kind, object } of children)
      await client.create(
        kind,
        { ...object, metadata: { ...object.metadata, namespace: "default" } },
        dryRun,
      );
  }
}

function typesIn(schema, path = "") {
  const children = { ...schema.properties, "[]": schema.items, "*": schema.additionalProperties };
  const own = [
    path,
    schema["x-kubernetes-int-or-string"]
      ? "int-or-string"
      : [schema.type, schema.format, schema.default].join(" ").trim(),
  ];
  return [
    own,
    ...Object.entries(children).flatMap(([name, child]) => (child ? typesIn(child, `${path}.${name}`) : [])),
  ];
}

describe("our examples pass validation and a strict dry run", () => {
  it.concurrent.each(readdirSync("examples").filter((name) => name.endsWith(".yaml")))("%s", (name) =>
    expectAdmitted(join("examples", name)),
  );
});

describe("upstream's", () => {
  if (!existsSync(corpus)) {
    it("manifests and CRD are accepted", ({ skip }) => skip("upstream's files are not at MUSTER_CORPUS"));
    return;
  }
  const manifests = ["minicluster", "batch"]
    .flatMap((kind) => readdirSync(join(corpus, kind)).map((name) => join(kind, name)))
    .filter((name) => name.endsWith(".yaml"));
  if (manifests.length === 0) throw new Error(`${corpus} has no manifests`);
  it.concurrent.each(manifests)("manifest %s and its children pass a strict dry run", (name) =>
    expectAdmitted(join(corpus, name)),
  );

  const refused = {
    "mlbatch-02-pytorch-training.yaml": "is a PyTorchJob within this AppWrapper",
    "trainer-03-pytorch_job_mnist_nccl.yaml": "args: is for the image's own program",
    "trainer-05-pytorch_job_sendrecv.yaml": "runs the image's own program",
  };
  const ofKubeflow = readdirSync(join(corpus, "kubeflow")).filter((name) => name.endsWith(".yaml"));
  it.concurrent.each(ofKubeflow.filter((name) => !refused[name]))(
    "Kubeflow's %s becomes a MiniCluster that passes a strict dry run, with its children",
    (name) => expectAdmitted(join(corpus, "kubeflow", name)),
  );
  it.each(Object.entries(refused))("Kubeflow's %s is refused by name", (name, message) => {
    expect(examineFiles([join(corpus, "kubeflow", name)]).diagnostics).toContainEqual({
      severity: "error",
      place: expect.stringMatching(/:\d+:\d+$/),
      message: expect.stringContaining(message),
    });
  });

  const inFolder = (name) => join(corpus, "scenario", name);
  const scenarios = readFileSync(inFolder("index.tsv"), "utf8")
    .trim()
    .split("\n")
    .slice(1)
    .map((line) => line.split("\t"));
  const filesOf = (name, needed = "") => [name, ...needed.split(" ").filter(Boolean)].map(inFolder);
  it.concurrent.each(scenarios.filter(([, verdict]) => verdict === "accepted"))(
    "Frisbee's %s and its children pass a strict dry run",
    (name, _, needed) => expectAdmitted(...filesOf(name, needed)),
  );
  it.each(scenarios.filter(([, verdict]) => verdict !== "accepted"))(
    "Frisbee's %s is bad here too: %s",
    (name, verdict, needed) => {
      const inOurWords = {
        "both cron and event": "exactly one of sequential, cron",
        "no parameters": "it has no parameters",
        "parameter server": "no parameter server",
        zipfian: 'not "zipfian"',
      };
      const expected =
        Object.entries(inOurWords).find(([theirs]) => verdict.includes(theirs))?.[1] ??
        verdict.split(": ")[1];
      expect(
        examineFiles(filesOf(name, needed))
          .diagnostics.map(({ message }) => message)
          .join(),
      ).toContain(expected);
    },
  );

  it.each(crds())(
    "CRD $metadata.name has no field that ours lacks, or gives another type or default",
    (crd) => {
      const file = `upstream-crds/${crd.spec.group}_${crd.spec.names.plural}.yaml`;
      const [expected, ours] = [parse(readFileSync(join(corpus, file), "utf8")), crd].map(({ spec }) =>
        Object.fromEntries(typesIn(spec.versions[0].schema.openAPIV3Schema)),
      );
      expect(Object.keys(expected).length).toBeGreaterThan(10);
      // A Service's pod spec may differ in a default that Kubernetes sets anyway, and two fields that it has dropped.
      const ofKubernetes =
        /ontainers\.\[\]\.ports\.\[\]\.protocol$|resourceClaims\.\[\]\.source|volumeClaimTemplate.*\.claims/;
      // The status has a default, so that deployment tools wait for an operator.
      const isExcused = (path) =>
        (path === ".status" && ours[path].startsWith("object")) ||
        (["Service", "Template", "Cluster"].includes(crd.spec.names.kind) && ofKubernetes.test(path));
      expect(
        Object.entries(expected).filter(([path, type]) => ours[path] !== type && !isExcused(path)),
      ).toEqual([]);
    },
  );
});
