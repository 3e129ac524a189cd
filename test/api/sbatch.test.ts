import { expect } from "vitest";
import { parse } from "yaml";
import { configMaps } from "../../src/kube/resources.ts";
import { miniClusters } from "../../src/minicluster/api/minicluster.ts";
import { reserveIds } from "../../src/minicluster/cli/commands/sbatch/ids.ts";
import { muster } from "../support/cli.ts";
import { clusterTest } from "../support/fixtures.ts";
import { client, sandbox } from "../support/site.ts";

/** This sandbox has no node, so the jobs work on a claim, for which nothing is uploaded. */
function sbatch({ namespace }, flags) {
  const words = `--namespace ${namespace} --image app --claim data:/data -D /data --wrap true ${flags}`;
  return muster(["sbatch", ...words.split(" ")], { env: { KUBECONFIG: sandbox.kubeconfig } });
}

async function submitted(site, flags) {
  const { stdout, stderr } = await sbatch(site, `--parsable ${flags}`);
  expect(stdout, stderr).toMatch(/^\d+\n$/);
  return Number(stdout);
}

clusterTest("ids that are reserved at once do not overlap", async ({ bare: { namespace } }) => {
  const ids = await Promise.all(Array.from({ length: 20 }, () => reserveIds(client, namespace, 3)));
  const first = Math.min(...ids);
  expect(ids.map((id) => id - first).sort((a, b) => a - b)).toEqual(ids.map((_, position) => 3 * position));
});

clusterTest("commands and dependencies find a job or an array by its id", async ({ stage }) => {
  const array = await submitted(stage, "-J cases --array 2,5");
  const first = await submitted(stage, "-J chain --hold");
  expect(first).toBe(array + 2);
  const second = first + 1;
  expect((await sbatch(stage, `-J chain -d afternotok:${array},singleton`)).stdout).toBe(
    `Submitted batch job ${second}\n`,
  );
  expect((await stage.get(miniClusters, `chain-${second}`)).spec.after).toMatchObject([
    { kind: "Scenario", name: `cases-${array}`, outcome: "Failed" },
    { kind: "MiniCluster", name: `chain-${first}`, outcome: "Any" },
  ]);

  const { spec } = parse((await stage.muster("status", `${array}_5`, "-o", "yaml")).stdout);
  expect(spec.containers[0].environment.SLURM_ARRAY_TASK_ID).toBe("5");
  expect((await stage.muster("status", `${array}_3`)).stderr).toContain("no job with the index 3");
  const [ofArray, ofJob] = await Promise.all([`${array}`, `${array}_5`].map((id) => stage.muster("top", id)));
  expect(ofArray.stderr).toMatch(/cases-\d+ is a Scenario, .* name one of its own, such as cases-/);
  expect(ofJob).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^cases-\S+: no task is running; \w+/),
  });

  expect((await stage.muster("delete", String(second))).code).toBe(0);
  expect(await sbatch(stage, `-d afterok:${second}`)).toMatchObject({
    code: 2,
    stdout: "",
    stderr: expect.stringContaining(`there is no job ${second}`),
  });
  expect(await reserveIds(client, stage.namespace, 1)).toBe(second + 1);
  await stage.delete(configMaps, "muster-job-ids");
  expect(await reserveIds(client, stage.namespace, 1)).toBeGreaterThan(first);
});

clusterTest(
  "a script from Windows on standard input gives a valid manifest, and keeps its arguments",
  async () => {
    const input = "\ufeff#!/bin/bash\r\n#SBATCH -N 2\r\nsrun hostname";
    const { stdout } = await muster(["sbatch", "--dry-run", "--image=app", "-", "--version"], { input });
    expect(parse(stdout).spec).toMatchObject({
      size: 2,
      containers: [
        { args: ["--version"], commands: { rawScript: "#!/bin/bash\n#SBATCH -N 2\nsrun hostname" } },
      ],
    });
    expect(await muster(["validate", "-"], { input: stdout })).toMatchObject({ code: 0, stderr: "" });
  },
);
