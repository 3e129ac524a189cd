import { execFile } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { expect } from "vitest";
import { clusterTest } from "./support/fixtures.ts";
import { sandbox } from "./support/site.ts";

const usage = `import { type MiniCluster, callSpec } from "muster";
export const cluster: MiniCluster["spec"] = { size: 2, containers: [{ image: "x" }] };
// @ts-expect-error: a size is a number
export const wrong: MiniCluster["spec"] = { size: "2", containers: [] };
export const message: string | undefined = callSpec.safeParse({ services: ["db"] }).error?.issues[0]?.message;
`;

clusterTest(
  "the packed package, outside the checkout, runs the main job and exports types and schemas",
  async ({ bare }) => {
    const [source, home] = ["source", "home"].map((name) => join(bare.folder, name));
    const env = { ...process.env, KUBECONFIG: sandbox.kubeconfig };
    const run = async (cwd, program, ...args) =>
      (await promisify(execFile)(program, args, { cwd, env })).stdout;
    // Packing builds, which must not disturb the dist/ of the other tests.
    for (const name of ["src", "scripts", "deploy", "package.json", "tsconfig.json", "tsconfig.exports.json"])
      cpSync(name, join(source, name), { recursive: true });
    symlinkSync(resolve("node_modules"), join(source, "node_modules"));
    const archive = join(source, (await run(source, "npm", "pack", "--silent")).trim());
    mkdirSync(home);
    writeFileSync(join(home, "package.json"), '{"type":"module"}');
    await run(home, "npm", "install", "--prefer-offline", "--no-audit", archive);

    const output = await run(
      home,
      "node_modules/.bin/kubectl-muster",
      "run",
      "-n",
      bare.namespace,
      resolve("examples/hello-mpich.yaml"),
    );
    expect(output.match(/^rank \d\/4 .* sum 6$/gm)).toHaveLength(4);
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
    expect(JSON.parse(readFileSync(file.trim(), "utf8")).properties).toMatchObject({
      kind: { const: "Batch" },
      spec: { additionalProperties: false },
    });
  },
);
