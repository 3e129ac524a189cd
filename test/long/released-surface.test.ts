import { cpSync, mkdtempSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import ts from "typescript";
import { afterAll, beforeAll, expect, it } from "vitest";
import { run } from "../../src/sandbox/commands.ts";
import { muster } from "../support/cli.ts";
import { test } from "../support/fixtures.ts";
import { buildRelease } from "../support/release.ts";
import * as surface from "../support/surface.ts";

const release = await buildRelease();
const examples = readdirSync(join(release, "examples"));

/** This checkout, built as it is for publishing. It is a copy, since that build replaces dist/. */
const current = mkdtempSync(join(tmpdir(), "muster-test-"));

beforeAll(async () => {
  for (const name of readdirSync(".").filter((name) => ![".git", "dist", "node_modules"].includes(name)))
    cpSync(name, join(current, name), { recursive: true });
  symlinkSync(resolve("node_modules"), join(current, "node_modules"));
  await run("npm", ["run", "prepare"], { cwd: current });
}, 300_000);

afterAll(() => rmSync(current, { recursive: true }));

const changedOnPurpose = [
  // The Lease no longer defaults to kube-system, to which some managed clusters refuse every write.
  /lease-?namespace.* ("kube-system"|minLength=1)/i,
  // runMetrics may be unset, and then follows prometheusRule.enabled.
  /^values\.runMetrics is /,
  // Every runtime can now be interactive.
  /with runtime: \w+, interactive cannot be honoured$/,
  // torch refuses only batch now.
  /with runtime: torch, batch and launcher cannot be honoured$/,
  // Filters may stand in for the names.
  /^muster delete: Usage: muster delete <name\.\.\.>$/,
];

/** `sample` is a fact that the release is known to have. It shows that the facts were really read. */
function expectNoneLost(released, now, sample) {
  expect(released).toContain(sample);
  const kept = new Set(now);
  const isIntended = (fact) => changedOnPurpose.some((pattern) => pattern.test(fact));
  expect(released.filter((fact) => !kept.has(fact) && !isIntended(fact))).toEqual([]);
}

it.each([
  [
    "command and flag, with its default",
    surface.commandFacts,
    'muster sandbox up: --name <name> defaults to "default"',
  ],
  ["program and exported value", surface.packageFacts, "muster installs kubectl-muster"],
  ["schema for editors", surface.editorSchemaFacts, "batch.json.spec.onError takes continue"],
  [
    "CRD field, rule and printer column",
    surface.crdFacts,
    "batches.infinispan.org/v2alpha1 refuses with: exactly one of cluster and server must be set",
  ],
  ["reason", surface.reasonFacts, "minicluster.md has WorkloadFailed"],
  ["chart value", surface.chartFacts, "values.leaseSeconds is 15"],
])("every released %s is still there", async (_, factsOf, sample) => {
  expectNoneLost(await factsOf(release), await factsOf(current), sample);
});

it("no field that the release lacks has a default, which would reach an older operator unasked", async () => {
  const [released, now] = await Promise.all([release, current].map(surface.crdVersions));
  const fields = (versions) =>
    versions.flatMap(({ id, schema }) => surface.fieldsOf(schema.openAPIV3Schema, id));
  const known = new Set(fields(released).map(({ path }) => path));
  const defaulted = fields(now.filter(({ id }) => known.has(id)))
    .filter(({ schema }) => "default" in schema)
    .map(({ path }) => path);
  expect(defaulted).toContain("miniclusters.flux-framework.org/v1alpha2.spec.size");
  // A default inside a new field comes only if the user has set that field.
  const isUnasked = (path) => !known.has(path) && known.has(path.replace(/\.[^.]+$/, ""));
  expect(defaulted.filter(isUnasked)).toEqual([]);
});

it("every released type is still declared, has its properties, and accepts the values that it did", () => {
  const files = [release, current].map((build) => join(build, "dist/types/index.d.ts"));
  const program = ts.createProgram(files, { strict: true, module: ts.ModuleKind.Preserve, types: [] });
  const checker = program.getTypeChecker();
  const [released, now] = files.map((file) => {
    const symbols = checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(file)));
    return new Map(symbols.map((symbol) => [symbol.name, checker.getDeclaredTypeOfSymbol(symbol)]));
  });
  const facts = (types) =>
    [...types].flatMap(([name, type]) => [
      name,
      ...type.getProperties().map((each) => `${name}.${each.name}`),
    ]);
  expectNoneLost(facts(released), facts(now), "MiniClusterSpec.maxSize");
  const narrowed = [...released].filter(([name, type]) => !checker.isTypeAssignableTo(type, now.get(name)));
  expect(narrowed.map(([name]) => name)).toEqual([]);
});

test("every released metric is still there, with its type", async ({ bare }) => {
  const metricsOf = async (build) => {
    bare.operatorBuild = build;
    const { output } = await bare.startOperator("--listen", "127.0.0.1:0");
    const { address } = JSON.parse(output.stderr.split("\n").find((line) => line.includes('"listening"')));
    const text = await (await fetch(`http://127.0.0.1:${address.port}/metrics`)).text();
    await bare.killOperator();
    return text.match(/(?<=^# TYPE ).*/gm);
  };
  expectNoneLost(await metricsOf(release), await metricsOf(current), "muster_objects gauge");
});

it.each(examples)("the release's example %s is still valid", async (example) => {
  const result = await muster(["validate", join(release, "examples", example)], { build: current });
  expect(result).toMatchObject({ code: 0, stdout: expect.stringContaining("is valid") });
});
