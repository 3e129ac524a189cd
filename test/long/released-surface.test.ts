import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import ts from "typescript";
import { afterAll, beforeAll, expect, it } from "vitest";
import { parseAllDocuments } from "yaml";
import { run } from "../../src/sandbox/commands.ts";
import { muster } from "../support/cli.ts";
import { test } from "../support/fixtures.ts";
import { buildRelease } from "../support/release.ts";
import { summarize, withIntendedChanges, withoutKey } from "../support/render-changes.ts";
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

/** `sample` is a fact that the release is known to have. It shows that the facts were really read. */
function expectNoneLost(released, now, sample) {
  expect(released).toContain(sample);
  // A status has gained a default, so that deployment tools wait for an operator.
  const kept = new Set(now.map((fact) => fact.replace(/(?<=\.status is )default=\S+ /, "")));
  // MPICH has gained `launcher`, so that rule refuses less than it did.
  const expected = released.map((fact) =>
    fact.replace("mpich, batch and launcher cannot", "mpich, batch cannot"),
  );
  expect(expected.filter((fact) => !kept.has(fact))).toEqual([]);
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

/** The results of a command on one of the release's examples: that of the release, then that of this build. */
function runBoth(command, example, ...flags) {
  const args = [command, join(release, "examples", example), ...flags];
  return Promise.all([release, current].map((build) => muster(args, { build })));
}

it.each(examples)("validate says what the release says of %s", async (example) => {
  const [released, now] = await runBoth("validate", example);
  expect(released).toMatchObject({ code: 0, stdout: expect.stringContaining("is valid") });
  expect(now).toEqual(released);
});

/** Of an entrypoint ConfigMap's files, only Flux's configuration is neither a script nor a setting of Muster's. */
function withoutScripts(object) {
  const isEntrypoint = object.kind === "ConfigMap" && object.metadata.name.endsWith("-entrypoint");
  return isEntrypoint ? { ...object, data: { "broker.toml": object.data["broker.toml"] } } : object;
}

/** A copy of `value` without the annotations and environment variables that `released` lacks. */
function withoutAdditions(value, released, key) {
  if (typeof value !== "object" || value === null) return value;
  if (key === "env") return released && value.filter(({ name }) => released.some((old) => old.name === name));
  if (Array.isArray(value)) return value.map((item, index) => withoutAdditions(item, released?.[index]));
  const entries = Object.entries(value);
  if (key === "annotations")
    return released && Object.fromEntries(entries.filter(([name]) => name in released));
  return Object.fromEntries(
    entries.map(([name, child]) => [name, withoutAdditions(child, released?.[name], name)]),
  );
}

/** Each parser gives the objects in `items`, beside whatever else its format has. */
const parsers = {
  json: JSON.parse,
  yaml: (text) => ({ items: parseAllDocuments(text).map((document) => document.toJS()) }),
};

it.each(examples.flatMap((example) => Object.keys(parsers).map((format) => [example, format])))(
  "render prints the objects that the release does for %s, as %s",
  async (example, format) => {
    const [released, now] = (await runBoth("render", example, "-o", format)).map(({ stdout, ...rest }) => {
      const { items, ...list } = parsers[format](stdout);
      return {
        ...rest,
        firstLine: stdout.split("\n")[0],
        list,
        objects: withoutKey(items).map(withoutScripts).map(summarize),
      };
    });
    expect(released.code).toBe(0);
    const isInteractive = /^ +interactive: true/m.test(
      readFileSync(join(release, "examples", example), "utf8"),
    );
    const expected = {
      ...released,
      objects: released.objects.map((each) => withIntendedChanges(each, isInteractive)),
    };
    expect(withoutAdditions(now, expected)).toEqual(expected);
  },
);
