import { execFile } from "node:child_process";
import {
  cpSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { build } from "esbuild";
import { beforeAll, expect, test } from "vitest";
import { programOptions } from "../../scripts/bundle-options.ts";
import { clusterTest } from "../support/fixtures.ts";
import { sandbox } from "../support/site.ts";

const usage = `import { type MiniCluster, callSpec } from "muster";
export const cluster: MiniCluster["spec"] = { size: 2, containers: [{ image: "x" }] };
// @ts-expect-error: a size is a number
export const wrong: MiniCluster["spec"] = { size: "2", containers: [] };
export const message: string | undefined = callSpec.safeParse({ services: ["db"] }).error?.issues[0]?.message;
`;

const env = { ...process.env, KUBECONFIG: sandbox.kubeconfig };
const run = async (cwd, program, ...args) => (await promisify(execFile)(program, args, { cwd, env })).stdout;
const readJson = (file) => JSON.parse(readFileSync(file, "utf8"));

const folder = mkdtempSync(join(tmpdir(), "muster-package-"));
let archive;

// Packing builds, so it is done in a copy of the checkout, away from the dist/ that the other tests use.
beforeAll(async () => {
  for (const name of [
    "src",
    "scripts",
    "deploy",
    "LICENSE",
    "package.json",
    "tsconfig.json",
    "tsconfig.exports.json",
  ])
    cpSync(name, join(folder, name), { recursive: true });
  symlinkSync(resolve("node_modules"), join(folder, "node_modules"));
  archive = join(folder, (await run(folder, "npm", "pack", "--silent")).trim());
  return () => rmSync(folder, { recursive: true });
});

/** The files that go into the program's bundle, each with its imports. */
const { inputs } = (await build({ ...programOptions, metafile: true, write: false })).metafile;

/** The folders of the packages that hold these files. */
const packagesOf = (files) => [
  ...new Set(files.flatMap((file) => file.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? [])),
];
const bundled = packagesOf(Object.keys(inputs));

test("every bundled package is a production dependency, directly or through another", async () => {
  const production = (await run(".", "npm", "ls", "--omit=dev", "--all", "--parseable")).split("\n");
  expect(bundled).toEqual(expect.arrayContaining(["node_modules/pino", "node_modules/sonic-boom"]));
  expect(bundled.filter((path) => !production.includes(resolve(path)))).toEqual([]);
});

test("every package that the source imports is a direct production dependency", () => {
  const imported = Object.entries(inputs).flatMap(([file, { imports }]) =>
    file.startsWith("src/") ? imports.map(({ path }) => path) : [],
  );
  const names = packagesOf(imported).map((path) => readJson(join(path, "package.json")).name);
  expect(names).toContain("ws");
  expect(names.filter((name) => !readJson("package.json").dependencies[name])).toEqual([]);
});

test("the Kubernetes client is loaded only by the commands that use it", () => {
  const loaded = new Set(["src/cli/main.ts", "src/cli/program.ts"]);
  for (const file of loaded)
    for (const { path, kind } of inputs[file]?.imports ?? []) if (kind !== "dynamic-import") loaded.add(path);
  expect(loaded).toContain("src/kinds.ts");
  expect([...loaded].filter((file) => file.includes("client-node"))).toEqual([]);
});

test("the packed package carries the licence of every bundled package", async () => {
  const text = await run(".", "tar", "-xzOf", archive, "package/dist/THIRD-PARTY-LICENSES.txt");
  const sections = text.split(/^={80}\n/m);
  // jsonpath-plus is published with jsep inside it, where esbuild cannot see it.
  for (const path of [...bundled, "node_modules/jsep"]) {
    const { name, version } = readJson(join(path, "package.json"));
    const own = readdirSync(path).find((file) => /^licen[sc]e/i.test(file));
    const license = readFileSync(join(path, own), "utf8");
    const section = sections.find((section) => section.startsWith(`${name} ${version} `)) ?? "";
    expect(section, name).toContain(license.trim());
  }
});

test("and those of all that the agent's hosts include", async () => {
  const text = await run(".", "tar", "-xzOf", archive, "package/dist/THIRD-PARTY-LICENSES.txt");
  const sections = text.split(/^={80}\n/m);
  for (const name of ["QuickJS", "Mbed TLS", "zlib", "musl", "Zig"])
    expect(
      sections.find((section) => section.startsWith(name)),
      name,
    ).toMatch(/copyright/i);
});

test("the lockfile records no download addresses", () => {
  const { packages } = readJson("package-lock.json");
  expect(Object.keys(packages).filter((path) => packages[path].resolved)).toEqual([]);
});

async function expectMpiJobToRun(home, { namespace }) {
  const manifest = resolve("examples/hello-mpich.yaml");
  const output = await run(home, "node_modules/.bin/kubectl-muster", "run", "-n", namespace, manifest);
  expect(output.match(/^rank \d\/4 .* sum 6$/gm)).toHaveLength(4);
}

function emptyProject(site) {
  const home = join(site.folder, "home");
  mkdirSync(home);
  writeFileSync(join(home, "package.json"), '{"type":"module"}');
  return home;
}

clusterTest(
  "installed from a git URL, Muster runs the main job",
  async ({ bare }) => {
    const home = emptyProject(bare);
    await run(home, "npm", "install", "--prefer-offline", "--no-audit", `git+file://${resolve(".")}`);
    await expectMpiJobToRun(home, bare);
  },
  600_000,
);

clusterTest(
  "the packed package, outside the checkout, runs the main job and exports types and schemas",
  async ({ bare }) => {
    const home = emptyProject(bare);
    // With no script run, the install can use no compiler.
    await run(home, "npm", "install", "--prefer-offline", "--no-audit", "--ignore-scripts", archive);
    await expectMpiJobToRun(home, bare);
    writeFileSync(join(home, "usage.ts"), usage);
    await run(
      home,
      resolve("node_modules/.bin/tsc"),
      "--strict",
      "--skipLibCheck",
      "--module",
      "nodenext",
      "usage.ts",
    );
    expect(
      await run(home, "node", "-e", 'import("./usage.js").then(({ message }) => console.log(message))'),
    ).toContain("exactly one of callable and command");
    const file = await run(home, "node", "-p", 'require.resolve("muster/schemas/batch.json")');
    expect(readJson(file.trim()).properties).toMatchObject({
      kind: { const: "Batch" },
      spec: { additionalProperties: false },
    });
  },
);
