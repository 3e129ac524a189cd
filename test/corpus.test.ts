import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { miniClusters } from "../src/api/minicluster/kind.ts";
import { examine } from "../src/cli/manifests/load.ts";
import { crds } from "../src/install/crds.ts";
import { discover } from "../src/kube/discovery.ts";
import { muster } from "./support/cli.ts";
import { client } from "./support/site.ts";

/** The Flux Operator's example manifests and CRD. They are its authors', and not part of this project. */
const corpus = process.env.MUSTER_CORPUS ?? "../shared/corpus";
const dryRun = { dryRun: "All", fieldValidation: "Strict" };

async function expectAdmitted(file) {
  expect(await muster(["validate", file])).toMatchObject({ code: 0 });
  for (const { cluster, object } of examine([{ name: file, text: readFileSync(file, "utf8") }]).objects) {
    if (cluster)
      await client.create(
        miniClusters,
        { ...object, metadata: { ...object.metadata, namespace: "default" } },
        dryRun,
      );
  }
  const { items } = JSON.parse((await muster(["render", file, "-o", "json"])).stdout);
  expect(items.map(({ kind }) => kind)).toContain("Job");
  for (const child of items) {
    const { resource } = await discover(client, child.apiVersion, child.kind);
    await client.create(
      resource,
      { ...child, metadata: { ...child.metadata, namespace: "default" } },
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
  it.concurrent.each(readdirSync("examples"))("%s", (name) => expectAdmitted(join("examples", name)));
});

describe("the Flux Operator's", () => {
  if (!existsSync(corpus)) {
    it("manifests and CRD are accepted", ({ skip }) =>
      skip("the Flux Operator's files are not at MUSTER_CORPUS"));
    return;
  }
  const manifests = readdirSync(join(corpus, "minicluster")).filter((name) => name.endsWith(".yaml"));
  it.concurrent.each(manifests)("manifest %s and its children pass a strict dry run", (name) =>
    expectAdmitted(join(corpus, "minicluster", name)),
  );

  it("CRD has no field that ours lacks, or gives another type or default", () => {
    const theirs = parse(
      readFileSync(join(corpus, "upstream-crds/flux-framework.org_miniclusters.yaml"), "utf8"),
    );
    const [expected, ours] = [theirs, crds()[0]].map((crd) =>
      Object.fromEntries(typesIn(crd.spec.versions[0].schema.openAPIV3Schema)),
    );
    expect(Object.keys(expected).length).toBeGreaterThan(200);
    expect(ours).toMatchObject(expected);
  });
});
