import { expect } from "vitest";
import { claims, configMaps } from "../../src/kube/resources.ts";
import { readTree, writeTree } from "../support/desk.ts";
import { clusterTest } from "../support/fixtures.ts";
import { plain } from "../support/specs.ts";
import { until } from "../support/until.ts";

const home = "/home/me/proj";

/** A job as `muster sbatch` makes it, whose working directory is an empty volume at the path of the user's folder. */
function jobOf(line, fields) {
  const volumes = { home: { emptyDir: true, path: home } };
  return plain({ args: ["bash", "-c", line], workingDir: home, volumes }, fields);
}

const transfer = { folder: "proj" };
const job = (line, fields) => ({
  apiVersion: "flux-framework.org/v1alpha2",
  kind: "MiniCluster",
  spec: jobOf(line, { transfer, ...fields }),
});
const sweep = (line, fields) => ({
  apiVersion: "frisbee.dev/v1alpha1",
  kind: "Scenario",
  spec: {
    transfer,
    actions: [
      {
        name: "run",
        action: "MiniCluster",
        matrix: [{ name: "I", values: [1, 2] }],
        minicluster: jobOf(line, fields),
      },
    ],
  },
});

async function run(site, name, manifest, ...flags) {
  writeTree(site.folder, { "job.json": JSON.stringify({ ...manifest, metadata: { name } }) });
  return site.atDesk("run", "../job.json", "--upload", ".", "--download", ".", ...flags).done;
}

clusterTest(
  "jobs from one folder share a workspace, and pass their files along a chain",
  async ({ stage: site }) => {
    const submit = async (...args) => expect(await run(site, ...args, "-d")).toMatchObject({ code: 0 });
    const after = (name, outcome, kind) => ({ after: [{ name, outcome, kind }] });
    writeTree(site.desk, { csv: "0\n" });
    await submit("prep", job("echo prep >>csv; sleep 60", { timeLimitSeconds: 3 }));
    await submit("never", job("echo never >>csv", after("prep")));
    await submit("cases", sweep("cp csv r$I", after("never", "Failed")));
    await submit(
      "sum",
      job("cat r1 r2 >>csv", { suspend: true, ...after("cases", "Succeeded", "Scenario") }),
    );
    expect(await site.list(claims)).toHaveLength(1);
    await site.ended("never");
    expect((await site.atDesk("fetch", "prep").done).code).toBe(0);
    expect(readTree(site.desk)).toEqual({ csv: "0\nprep\n" });

    await site.edit({ suspend: false }, "sum");
    await site.ended("sum");
    expect((await site.muster("delete", "--force", "prep", "never", "cases")).code).toBe(0);
    expect((await site.atDesk("fetch", "sum").done).code).toBe(0);
    expect(readTree(site.desk)).toEqual({ csv: "0\nprep\n".repeat(3), r1: "0\nprep\n", r2: "0\nprep\n" });
  },
);

clusterTest(
  "a job that arrives as the last one is deleted gets a workspace, which goes with it",
  async ({ site }) => {
    expect(await run(site, "first", job("echo 1 >r; exit 3"))).toMatchObject({ code: 3 });
    await site.kubectl("delete", "minicluster", "first", "--wait=false");
    expect(await run(site, "second", job("echo 2 >>r"))).toMatchObject({ code: 0 });
    expect(readTree(site.desk)).toEqual({ r: "1\n2\n" });
    expect((await site.muster("delete", "second")).code).toBe(0);
    await until(
      async () =>
        (await site.list(claims)).length + (await site.list(configMaps, "muster/workspace")).length === 0,
    );
  },
);
