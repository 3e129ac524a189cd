import { chmodSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect } from "vitest";
import { start } from "../../support/cli.ts";
import { readTree, writeTree } from "../../support/desk.ts";
import { test } from "../../support/fixtures.ts";
import { guardNamespace } from "../../support/guarded.ts";

/** The lines that build Muster, or make and prepare a cluster. The tests' own set-up has done the same. */
const setUp = /^(npm |eval |muster (sandbox|install) ).*\n/gm;

/** The lines that run an example from the checkout and report on it, as `extra/scenarios.test.ts` does. */
const examples = /^muster (run examples\/|report scaling ).*\n/gm;

/** Runs a page's shell blocks in one bash, as a user with the role `edit` in a restricted namespace with a quota. */
async function follow(site, page, files = {}) {
  const blocks = [...readFileSync(page, "utf8").matchAll(/^```sh\n(.*?)^```/gms)].map(([, text]) => text);
  const script = blocks
    .join("")
    .replace(setUp, "")
    .replace(examples, "")
    .replaceAll("my/lammps", "localhost/muster/lammps:dev");
  const bin = writeTree(join(site.folder, "bin"), {
    muster: `#!/bin/sh\nexec ${process.execPath} ${resolve("dist/muster.js")} "$@"\n`,
  });
  chmodSync(join(bin, "muster"), 0o755);
  const env = { PATH: `${bin}:${process.env.PATH}`, KUBECONFIG: await guardNamespace(site, "4") };
  const result = await start("bash", ["-euo", "pipefail", "-c", script], {
    env,
    cwd: writeTree(site.desk, files),
  }).done;
  expect(result.code, result.stderr).toBe(0);
  return { ...result, files: readTree(site.desk) };
}

const atomsIn = (dump) =>
  dump
    .split(/ITEM: ATOMS.*\n/)[1]
    .trim()
    .split("\n").length;

test("the README's commands run LAMMPS on four pods, and bring its results back", async ({ site }) => {
  const input = /^cat >in\.lj <<'EOF'\n(.*?)^EOF/ms.exec(readFileSync("docs/tutorial.md", "utf8"))[1];
  const script = "#!/bin/bash\n#SBATCH -N 2 -o job.out\nmkdir job; cd job; srun lmp -in ../in.lj\n";
  const { stdout, files } = await follow(site, "README.md", { "in.lj": input, "job.sh": script });
  expect(files["job.out"]).toContain("with 2 MPI tasks");
  expect([stdout.match(/with 4 MPI tasks/g).length > 1, atomsIn(files["dump.200"])]).toEqual([true, 2048]);
});

test("the tutorial takes a simulation from its input to its results, and on to a sweep and a workspace", async ({
  stage,
}) => {
  const { stdout, files } = await follow(stage, "docs/tutorial.md");
  expect(stdout).toMatch(/^0: Loop time of .* on 4 procs for 200 steps/m);
  expect([atomsIn(files["dump.200"]), atomsIn(files["hot/dump.200"])]).toEqual([2048, 2048]);
  expect(files["hot/dump.200"]).not.toBe(files["dump.200"]);
  expect(Object.keys(files).filter((name) => /^out\/.*\.log$/.test(name))).toHaveLength(3);
  expect(files["last-step.txt"]).toMatch(/^ +200 /);
});
