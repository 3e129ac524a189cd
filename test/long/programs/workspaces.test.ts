import { readFileSync } from "node:fs";
import { expect } from "vitest";
import { parse } from "yaml";
import { claims, pods } from "../../../src/kube/resources.ts";
import { miniClusters } from "../../../src/minicluster/api/minicluster.ts";
import { readTree, writeTree } from "../../support/desk.ts";
import { clusterTest } from "../../support/fixtures.ts";
import { guardNamespace } from "../../support/guarded.ts";
import { client } from "../../support/site.ts";
import { images } from "../../support/specs.ts";
import { until } from "../../support/until.ts";

const nodesOf = async (site, selector) =>
  new Set((await site.list(pods, selector)).map(({ spec }) => spec.nodeName));

clusterTest(
  "of a detached sweep of 20 cases, the two that fail are mended, and are the only ones to run again",
  async ({ stage }) => {
    const user = ["--kubeconfig", await guardNamespace(stage, "8")];
    const muster = (...args) => stage.atDesk(...args, ...user).done;
    const cases = Array.from({ length: 20 }, (_, at) => at + 1);
    const script = `set -e; mkdir out; echo "case $I" >out/log; read -r n <in/$I; [ $I != 12 ]; echo $((n * 2)) >out/r$I\n`;
    writeTree(stage.desk, {
      ...Object.fromEntries(cases.map((number) => [`in/${number}`, number === 7 ? "" : `${number}\n`])),
      "case.sh": script,
    });
    const words = `submit -d --name cases --image ${images.mpi} --matrix I=1..20 --upload . --download out/* --script case.sh`;
    expect((await muster(...words.split(" "))).code).toBe(0);
    expect(await muster("fetch", "cases")).toMatchObject({
      code: 0,
      stderr: expect.stringContaining("18 of 20 succeeded, 2 failed"),
    });
    expect((await nodesOf(stage, "muster/minicluster")).size).toBeGreaterThan(1);
    const uids = async () =>
      new Map((await stage.list(miniClusters)).map(({ metadata }) => [metadata.name, metadata.uid]));
    const before = await uids();

    writeTree(stage.desk, {
      "in/7": "7\n",
      "case.sh": script.replace("[ $I != 12 ]; ", "").replace("case $I", "mended $I"),
    });
    expect((await muster("resume", "cases", "--upload", ".", "-d")).code).toBe(0);
    expect(await muster("delete", "cases")).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("only copy of its results"),
    });
    expect((await muster("fetch", "cases")).code).toBe(0);
    expect(
      [...(await uids())].flatMap(([name, uid]) => (before.get(name) === uid ? [] : name)).sort(),
    ).toEqual(["cases-run-12", "cases-run-7"]);
    const results = Object.entries(readTree(stage.desk)).filter(([path]) => path.includes("out/"));
    expect(Object.fromEntries(results)).toEqual(
      Object.fromEntries(
        cases.flatMap((number) => [
          [`out/r${number}`, `${number * 2}\n`],
          [`I=${number}/out/log`, `${[7, 12].includes(number) ? "mended" : "case"} ${number}\n`],
        ]),
      ),
    );
    expect((await muster("delete", "cases")).code).toBe(0);
    await until(async () => (await stage.list(claims)).length === 0);
  },
);

clusterTest(
  "a pipeline of prepare, LAMMPS on four pods and analyse gives the answer of one process",
  async ({ stage }) => {
    const text = readFileSync("examples/pipeline.yaml", "utf8");
    const run = await stage.startMuster("run", ["-", "--download", "energy.txt"], text, stage.desk).done;
    expect(run.code, run.stderr).toBe(0);
    expect((await stage.muster("logs", "pipeline-melt")).stdout).toContain("with 4 MPI tasks");

    const [prepare, , analyse] = parse(text).spec.actions.map(({ minicluster }) => minicluster.containers[0]);
    const rawScript = `${prepare.commands.rawScript}lmp -in in.melt\n${analyse.commands.rawScript}`;
    const { log } = await stage.complete({
      runtime: "plain",
      containers: [{ ...prepare, commands: { rawScript } }],
    });
    expect(log).toContain("with 1 MPI tasks");
    expect(readTree(stage.desk)).toEqual({
      "energy.txt": /^2048 atoms, kinetic energy 1\.\d+\n/m.exec(log)[0],
    });
  },
);

/** Each task works out a chain of digests, saves its place at every step, and prints where it began. */
const chain = `read -r step value <state-$MUSTER_TASK || { step=0; value=$(cat seed)$MUSTER_TASK; }
echo "task $MUSTER_TASK begins at $step"
while ((step++ < 30)); do
  value=$(sha256sum <<<"$value")
  echo "$step $value" >next; mv next state-$MUSTER_TASK
  if ((step == 10)) && [ -e pause ]; then sleep 600; fi
done
echo "$value" >result-$MUSTER_TASK`;

clusterTest(
  "a program that checkpoints loses every one of its pods, and ends as an undisturbed run does",
  async ({ site }) => {
    writeTree(site.desk, { seed: "42", pause: "", "chain.sh": chain });
    const flags = "-N 3 --upload seed --download state-* --download result-* --script chain.sh";
    expect((await site.submit(`${flags} --rm --to calm`).done).code).toBe(0);
    expect((await site.submit(`${flags} -d --upload pause --checkpoint 2s`).done).code).toBe(0);
    const { workspace } = await site.reaches({ phase: "Running" });
    await until(async () => {
      await site.atDesk("cp", `workspace/${workspace}:state-*`, "saved/", "--overwrite").done;
      return (
        Object.values(readTree(writeTree(`${site.desk}/saved`, {}))).filter((state) =>
          state.startsWith("10 "),
        ).length === 3
      );
    });
    expect((await nodesOf(site, "job-name=c")).size).toBeGreaterThan(1);
    // The workspace's pod goes first, so the job's pods can store nothing more.
    for (const pod of [
      ...(await site.list(pods, "muster/workspace")),
      ...(await site.list(pods, "job-name=c")),
    ])
      await client.delete(pods, pod, 1);

    expect((await site.atDesk("fetch", "c", "--to", "stormy").done).code).toBe(0);
    expect(readTree(`${site.desk}/stormy`)).toEqual(readTree(`${site.desk}/calm`));
    const log = (await site.muster("logs", "c", "--task", "2")).stdout;
    expect([log.match(/begins at \d+/g), (await site.ended()).attempts]).toEqual([
      ["begins at 0", "begins at 10"],
      2,
    ]);
  },
);
