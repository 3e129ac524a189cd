import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { build } from "esbuild";
import { expect, it, onTestFinished } from "vitest";
import { start } from "../support/cli.ts";

/** The source files that a command evaluates. In the bundle, each is a function with its path as its name. */
async function loadedBy(...args) {
  const folder = mkdtempSync(join(tmpdir(), "muster-loaded-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  // V8 counts no calls in saved bytecode, so this runs the bundle itself.
  await start(process.execPath, ["dist/program.cjs", ...args], { env: { NODE_V8_COVERAGE: folder } }).done;
  const { result } = JSON.parse(readFileSync(join(folder, readdirSync(folder)[0]), "utf8"));
  const { functions } = result.find(({ url }) => url.endsWith("/dist/program.cjs"));
  return functions.filter(({ ranges }) => ranges[0].count > 0).map(({ functionName }) => functionName);
}

it("validate loads no reconciler, controller loop or Kubernetes client", async () => {
  const heavy = ["src/controller/controller.ts", "src/kube/client.ts"];
  const [validate, operator] = [await loadedBy("validate", "examples"), await loadedBy("operator")];
  expect(validate).toContain("src/manifests/load.ts");
  expect(heavy.filter((file) => operator.includes(file))).toEqual(heavy);
  expect(validate.filter((file) => heavy.includes(file) || file.endsWith("/reconciler.ts"))).toEqual([]);
});

it("V8 takes the bytecode that the build has saved", async () => {
  // Vitest's workers run under other flags than the program does.
  const check = `import { compileBundle } from "./src/cli/code-cache.ts"; console.log(compileBundle("dist/program.cjs").cachedDataRejected)`;
  const { outputFiles } = await build({
    stdin: { contents: check, resolveDir: "." },
    bundle: true,
    platform: "node",
    write: false,
  });
  expect(await start(process.execPath, ["-"], { input: outputFiles[0].text }).done).toMatchObject({
    stdout: "false\n",
  });
});
