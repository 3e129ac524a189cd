import { expect } from "vitest";
import { claims, configMaps, jobs, pods, resource } from "../../src/kube/resources.ts";
import { miniClusters } from "../../src/minicluster/api/minicluster.ts";
import { addClaim } from "../support/claims.ts";
import { readTree, writeTree } from "../support/desk.ts";
import { clusterTest, fluxTest } from "../support/fixtures.ts";
import { guardNamespace } from "../support/guarded.ts";
import { client } from "../support/site.ts";
import { images } from "../support/specs.ts";
import { until } from "../support/until.ts";

const saying = (code, text) => ({ code, stderr: expect.stringContaining(text) });
const serverPods = (site) => site.list(pods, "muster/workspace");
const untilMessage = (site, text) => until(async () => (await site.status()).message?.includes(text));
const inWorkspace = (site, command, ...args) => site.atDesk("workspace", command, ...args).done;

clusterTest(
  "a detached job frees its pods, and its results and whole log wait until they are fetched",
  async ({ site }) => {
    const user = `--kubeconfig ${await guardNamespace(site, "2")}`;
    writeTree(site.desk, { input: "7\n", ".git/HEAD": "", ".musterignore": "*.big\r\n", "a.big": "" });
    const script = "ls -A; seq 1 300000; cat input >r-$MUSTER_TASK";
    expect(
      (await site.submit(`-d -N 2 --upload . --download r-* ${user}`, "bash", "-c", script).done).code,
    ).toBe(0);
    expect(await site.ended()).toMatchObject({ phase: "Succeeded", results: "stored" });
    await site.jobCondition("Complete");
    for (const command of [
      ["delete", "c"],
      ["submit", "--replace", "--name", "c", "--image", images.mpi, "true"],
    ])
      expect(await site.atDesk(...command).done).toMatchObject(saying(2, "only copy of its results"));

    await site.kubectl("delete", "pod", "-l", "muster/minicluster");
    await until(async () => (await serverPods(site)).length === 0);
    expect((await site.atDesk("fetch", "c", "--to", "out", ...user.split(" ")).done).code).toBe(0);
    expect(readTree(`${site.desk}/out`)).toEqual({ "r-0": "7\n", "r-1": "7\n" });
    const lines = (await site.muster("logs", "c", "--task", "1", ...user.split(" "))).stdout
      .trim()
      .split("\n");
    expect([lines.length, ...lines.slice(0, 3)]).toEqual([300_002, ".musterignore", "input", "1"]);
    expect((await site.muster("delete", "c", ...user.split(" "))).code).toBe(0);
    await until(async () => (await site.list(claims)).length + (await serverPods(site)).length === 0);
  },
);

clusterTest(
  "a followed job makes no workspace, until nobody is there to take its results",
  async ({ site }) => {
    expect((await site.submit("--download r", "touch", "r").done).code).toBe(0);
    expect([await site.list(claims), await site.list(configMaps, "muster/workspace")]).toEqual([[], []]);

    const left = site.submit(
      "--replace --download later --keep 45s",
      "bash",
      "-c",
      "echo up; sleep 3; echo 1 >later",
    );
    await until(() => left.output.stdout.includes("up"));
    left.child.kill("SIGINT");
    await left.done;
    expect(await site.ended()).toMatchObject({ phase: "Succeeded", results: "stored" });
    expect((await site.atDesk("fetch", "c").done).code).toBe(0);
    expect(readTree(site.desk)).toEqual({ r: "", later: "1\n" });
    await until(
      async () => (await site.status()).results === "discarded" && (await site.list(claims)).length === 0,
    );
    expect(await site.atDesk("fetch", "c").done).toMatchObject(saying(1, "discarded"));
  },
);

clusterTest(
  "a detached upload returns while its job is held back, and the job then needs no CLI or operator",
  async ({ site }) => {
    const quotas = resource("v1", "ResourceQuota");
    await site.add(quotas, "one", { spec: { hard: { pods: "1" } } });
    await until(async () => (await site.get(quotas, "one")).status.hard);
    writeTree(site.desk, { input: "7\n" });
    expect((await site.submit("-d --upload input --download r", "cp", "input", "r").done).code).toBe(0);
    await until(() => site.get(jobs));
    await site.killOperator();
    const [server] = await serverPods(site);
    await site.delete(quotas, "one");
    await client.delete(pods, server, 1);
    expect((await site.atDesk("fetch", "c").done).code).toBe(0);
    expect(readTree(site.desk)).toEqual({ input: "7\n", r: "7\n" });
  },
);

clusterTest(
  "a lasting workspace is filled, used by one job after another, read and deleted, with no operator",
  async ({ bare }) => {
    writeTree(bare.desk, { "data/a": "1\n", "data/b": "2\n", "code/sum.sh": "cat data/* >sum" });
    const cp = (...args) => bare.atDesk("cp", ...args).done;
    expect(await cp("data", "workspace/w:")).toMatchObject(saying(2, "add --image"));
    expect(await cp("data", "workspace/w:", "--image", images.mpi)).toMatchObject(
      saying(0, "Uploaded 2 files"),
    );
    expect(await cp("data", "workspace/w:")).toMatchObject(saying(0, "already has all 2 files"));
    expect((await bare.submit("--rm --workspace w --upload code", "sh", "code/sum.sh").done).code).toBe(0);
    expect(await bare.submit("--workspace w", "cat", "sum").done).toMatchObject({
      code: 0,
      stdout: "1\n2\n",
    });
    expect((await cp("workspace/w:sum", "total")).code).toBe(0);
    expect(readTree(bare.desk).total).toBe("1\n2\n");
    expect((await inWorkspace(bare, "rm", "w", "data/a")).code).toBe(0);
    expect((await inWorkspace(bare, "ls", "w")).stdout.match(/\S+$/gm)).toEqual([
      "PATH",
      "code/",
      "data/",
      "sum",
    ]);
    expect((await inWorkspace(bare, "ls", "w", "data")).stdout.match(/\S+$/gm)).toEqual(["PATH", "data/b"]);
    expect((await inWorkspace(bare, "list")).stdout).toMatch(/^w +- +10Gi +up/m);
    expect((await bare.muster("delete", "c")).code).toBe(0);
    expect((await inWorkspace(bare, "delete", "w")).code).toBe(0);
    expect([await bare.list(claims), await bare.list(configMaps, "muster/workspace")]).toEqual([[], []]);
  },
);

clusterTest("a full claim keeps what it had, and the pods wait until it has more room", async ({ site }) => {
  writeTree(site.desk, { input: "kept", large: Buffer.alloc(12e6, 1) });
  const flags = "-d --workspace w --workspace-size 8M --upload input --download r";
  expect((await site.submit(flags, "sh", "-c", "head -c 12M /dev/urandom >r").done).code).toBe(0);
  await untilMessage(site, "the workspace w is full, and `muster workspace resize w SIZE`");
  expect(await site.atDesk("cp", "large", "workspace/w:").done).toMatchObject(
    saying(1, "is full: 12 MiB are needed"),
  );
  expect(await inWorkspace(site, "delete", "w")).toMatchObject(saying(2, "in use by c"));
  expect((await inWorkspace(site, "resize", "w", "32M")).code).toBe(0);
  expect(await site.ended()).toMatchObject({ phase: "Succeeded", results: "stored" });
  expect((await inWorkspace(site, "ls", "w")).stdout).toMatch(/4 B .* input\n12.0 MiB .* r\n/);
  expect(await inWorkspace(site, "delete", "w")).toMatchObject(saying(2, "nobody has fetched"));
});

clusterTest("a class that never binds is named, and results then wait in the pods", async ({ site }) => {
  const classes = resource("storage.k8s.io/v1", "StorageClass", "storageclasses");
  await client.apply(classes, { metadata: { name: "absent" }, provisioner: "example.com/absent" });
  writeTree(site.desk, { input: "" });
  const upload = site.atDesk(
    ...`submit --name u -d --image ${images.mpi} --workspace-class absent --upload input true`.split(" "),
  );
  expect((await site.submit("-d --workspace-class absent --download r", "touch", "r").done).code).toBe(0);
  await untilMessage(site, "of the class absent, is not bound");
  expect((await site.status()).message).toMatch(
    /its results wait for `muster fetch c`; the pods stay, since the workspace/,
  );
  expect((await site.muster("status", "--waiting")).stdout).toMatch(/\/c .* waiting \w+ \(ResultsWaiting\)/);
  await until(() => upload.output.stderr.includes("example.com/absent"));
  expect([(await site.status("u")).reason, await site.get(jobs, "u")]).toEqual([
    "WorkspaceBlocked",
    undefined,
  ]);
  expect((await site.atDesk("fetch", "c").done).code).toBe(0);
  expect([readTree(site.desk), (await site.ended()).results]).toEqual([{ input: "", r: "" }, "downloaded"]);
});

clusterTest(
  "results on the user's own claim are not copied, and need no pod until they are fetched",
  async ({ site }) => {
    await addClaim(site, "mine", "1Gi");
    const flags = "-d --claim mine:/data --workdir /data --download r*";
    expect((await site.submit(flags, "sh", "-c", "echo 1 >r1; echo 2 >r2").done).code).toBe(0);
    expect(await site.ended()).toMatchObject({ phase: "Succeeded", results: "stored" });
    expect((await site.list(claims)).length).toBe(1);
    expect((await site.atDesk("fetch", "c").done).code).toBe(0);
    expect(readTree(site.desk)).toEqual({ r1: "1\n", r2: "2\n" });

    const later = [
      "submit",
      "--image",
      images.mpi,
      "--claim",
      "mine:/data",
      "--",
      "sh",
      "-c",
      "echo later | tee /data/r2 >/data/r3",
    ];
    expect((await site.atDesk(...later).done).code).toBe(0);
    expect(await site.atDesk("fetch", "c", "--to", "again").done).toMatchObject(
      saying(1, "r2 changed or went after c had ended"),
    );
    expect(readTree(`${site.desk}/again`)).toEqual({ r1: "1\n" });
    expect(
      await site.submit("--replace --claim mine:/data --workdir /data --workspace w", "true").done,
    ).toMatchObject(saying(2, "uses that claim"));
  },
);

clusterTest("cleanup waits until the results have been fetched", async ({ site }) => {
  const containers = [{ image: images.mpi, args: ["touch", "r"] }];
  await site.create({ runtime: "plain", containers, cleanup: true, transfer: { download: ["r"] } });
  await site.jobCondition("Complete");
  await site.ended();
  expect((await site.atDesk("fetch", "c").done).code).toBe(0);
  await until(async () => !(await site.get(miniClusters)));
  expect(readTree(site.desk)).toEqual({ r: "" });
});

clusterTest(
  "a launcher script that is suspended within a step goes on from the files of all its pods",
  async ({ site }) => {
    const script = `[ -e out ] && exec mpiexec -n 2 sh -c 'echo $(cat out/*)'
      mkdir out; mpiexec -n 2 sh -c 'echo old >out/state-$MUSTER_POD'
      mpiexec -n 2 sh -c 'echo new | tee out/state-$MUSTER_POD >out/part-$MUSTER_POD; echo up; sleep 600'`;
    const flags = "-d --runtime mpich --launcher -N 2 --download out";
    expect((await site.submit(flags, "bash", "-c", script).done).code).toBe(0);
    await until(async () => (await site.muster("logs", "c")).stdout.includes("up\nup\n"));
    await until(async () => (await site.status()).workspace);
    expect((await site.muster("suspend", "c")).code).toBe(0);
    await until(async () => (await site.list(pods, "muster/minicluster")).length === 0);
    expect((await site.muster("resume", "c")).code).toBe(0);
    expect(await site.atDesk("fetch", "c").done).toMatchObject({ code: 0 });
    expect((await site.muster("logs", "c")).stdout).toContain("new new new new\nnew new new new\n");
    expect(Object.entries(readTree(site.desk)).sort()).toEqual(
      ["part-0", "part-1", "state-0", "state-1"].map((name) => [`out/${name}`, "new\n"]),
    );
  },
);

clusterTest("a job, a sweep and a job follow each other in a lasting workspace", async ({ stage }) => {
  const submit = async (name, flags, script) => {
    const own = ["-d", "--name", name, "--image", images.mpi, "--workspace", "w", ...flags.split(" ")];
    expect(await stage.atDesk("submit", ...own, "--", "bash", "-c", script).done).toMatchObject({ code: 0 });
  };
  writeTree(stage.desk, { input: "7\n" });
  await submit("first", "--upload input", "sleep 3; echo $(($(cat input) * 10)) >base");
  await submit("sweep", "--after first --matrix I=1..2", "echo $(($(cat base) + I)) >result");
  await submit("never", "--after failed:first", "touch never");
  await submit("c", "--after sweep --download sum", "cat I=*/result | paste -sd+ >sum; rm base");
  expect(await stage.atDesk("fetch", "c").done).toMatchObject({ code: 0 });
  expect(readTree(stage.desk).sum).toBe("71+72\n");
  expect((await stage.get(miniClusters, "never")).status.reason).toBe("DependencyFailed");
  const { stdout } = await inWorkspace(stage, "ls", "w");
  expect(stdout.match(/\S+$/gm)).toEqual(["PATH", "I=1/", "I=2/", "input", "sum"]);
});

fluxTest(
  "a standing Flux cluster starts with a workspace's files, and stores its own as it is deleted",
  async ({ site }) => {
    writeTree(site.desk, { input: "7\n" });
    const submit = (...args) => site.atDesk("submit", ...args).done;
    const flags = ["--name", "c", "--image", images.flux, "-N", "2", "--workspace", "w", "--upload", "input"];
    expect(await submit("--interactive", ...flags)).toMatchObject({ code: 0 });
    const job = await submit("--into", "c", "-N", "2", "--", "sh", "-c", "cp input r-$FLUX_TASK_RANK");
    expect(job).toMatchObject({ code: 0 });
    expect((await site.muster("delete", "c")).code).toBe(0);
    expect((await inWorkspace(site, "ls", "w")).stdout.match(/\S+$/gm)).toEqual([
      "PATH",
      "input",
      "r-0",
      "r-1",
    ]);
  },
);

clusterTest(
  "a full lasting workspace gives a job's files from its pods, and takes them once a file is removed",
  async ({ site }) => {
    writeTree(site.desk, { old: Buffer.alloc(10e6, 1) });
    const cp = ["cp", "old", "workspace/w:", "--image", images.mpi, "--workspace-size", "16M"];
    expect((await site.atDesk(...cp).done).code).toBe(0);
    expect(
      (await site.submit("-d --workspace w", "sh", "-c", "head -c 10M /dev/urandom >new").done).code,
    ).toBe(0);
    expect((await site.atDesk("fetch", "c", "--to", "out").done).code).toBe(0);
    expect(Object.keys(readTree(`${site.desk}/out`))).toEqual(["new"]);
    expect((await inWorkspace(site, "rm", "w", "old")).code).toBe(0);
    expect(await site.ended()).toMatchObject({ phase: "Succeeded", results: "stored" });
    expect((await inWorkspace(site, "ls", "w")).stdout.match(/\S+$/gm)).toEqual(["PATH", "new"]);
  },
);

clusterTest(
  "successful work whose pattern was mistaken is not deleted until its files are fetched",
  async ({ site }) => {
    expect((await site.submit("--download typo", "touch", "r").done).code).toBe(1);
    expect(await site.atDesk("delete", "c").done).toMatchObject(saying(2, "only copy"));
    await site.ended();
    expect((await site.atDesk("fetch", "c").done).code).toBe(1);
    expect(await site.atDesk("delete", "c").done).toMatchObject(saying(2, "only copy"));
    expect((await site.atDesk("fetch", "c", "r").done).code).toBe(0);
    expect([(await site.atDesk("delete", "c").done).code, readTree(site.desk)]).toEqual([0, { r: "" }]);
  },
);
