import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect } from "vitest";
import { pods } from "../../src/kube/resources.ts";
import { start } from "../support/cli.ts";
import { awkwardTree, readTree, writeTree } from "../support/desk.ts";
import { clusterTest, fluxTest } from "../support/fixtures.ts";
import { deletePod } from "../support/outcomes.ts";
import { startProxy } from "../support/proxy.ts";
import { client, sandbox } from "../support/site.ts";
import { flux, manifest, plain, untilGo } from "../support/specs.ts";
import { until } from "../support/until.ts";

const runAtDesk = (site, spec, flags) =>
  site.startMuster("run", ["-", ...flags.split(" ")], JSON.stringify(manifest(spec)), site.desk);
const waitsForFetch = (site) =>
  until(async () => (await site.status()).message?.includes("wait for `muster fetch c`"));

clusterTest(
  "files go to every pod and come back after a failure, and none replaces another",
  async ({ site }) => {
    writeTree(join(site.desk, "in"), awkwardTree);
    // The allreduce keeps a task from failing, and so stopping the other, before both have made their files.
    const script = "mv in out; echo $MUSTER_TASK >out/own; touch $HOSTNAME.log; mpi-hello; exit 3";
    const flags =
      "-N 2 --runtime mpich --user 4321 --workdir /tmp/new/folder --upload in --download out --download *.log --to results --replace";
    const results = join(site.desk, "results");
    const first = await site.submit(flags, "bash", "-c", script).done;
    expect(first).toMatchObject({ code: 3, stderr: expect.stringContaining("different copies of out/own") });
    const expected = {
      ...Object.fromEntries(Object.entries(awkwardTree).map(([name, value]) => [`out/${name}`, value])),
      "pod-0/out/own": "0\n",
      "pod-1/out/own": "1\n",
      "c-0.log": "",
      "c-1.log": "",
    };
    expect(readTree(results)).toEqual(expected);

    const sameName = await site.submit(flags.replace(" --replace", ""), "bash", "-c", script).done;
    expect(sameName).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("c exists already; add --replace"),
    });
    const second = await site.submit(flags, "bash", "-c", "mkdir out; touch out/new; echo edited >c-0.log")
      .done;
    expect(second).toMatchObject({ code: 0, stderr: expect.stringContaining("would replace c-0.log") });
    expect(readTree(results)).toEqual({ ...expected, "c/c-0.log": "edited\n", "c/out/new": "" });
  },
);

clusterTest("a pattern that matches nothing loses nothing, even with --rm", async ({ bare }) => {
  const missed = await bare.submit("--download dump.* --rm", "touch", "Dump.1").done;
  expect(missed).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/no result matches dump\.\*;.* has Dump\.1\n[^]*muster fetch c/),
  });
  expect(await bare.muster("delete", "c")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("only copy"),
  });
  expect((await bare.atDesk("fetch", "c", "Dump.*").done).code).toBe(0);
  // A fetch of some files does not let the pods go, and the output can be followed to the end of the work meanwhile.
  expect(await bare.muster("logs", "-f", "c")).toMatchObject({
    code: 0,
    stderr: expect.stringContaining("results wait"),
  });
  expect(await bare.muster("delete", "c")).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/^minicluster\/c deleted\n/),
  });
  expect(readTree(bare.desk)).toEqual({ "Dump.1": "" });
});

clusterTest("work that is deleted while it runs warns of its results", async ({ site }) => {
  await site.submit("--detach --download out", "sleep", "600").done;
  await site.reaches({ phase: "Running" });
  expect((await site.muster("delete", "c")).stderr).toContain("results have not been fetched");
});

clusterTest(
  "results wait after Ctrl-C and a time limit, and those of a lost pod are reported",
  async ({ site }) => {
    const script = "trap 'touch $HOSTNAME.saved; exit' TERM; echo up; sleep 600 & wait";
    const { child, output, done } = site.submit(
      "-N 2 --time 45s --download *.saved --workspace-class missing",
      "bash",
      "-c",
      script,
    );
    await until(() => output.stdout === "up\nup\n");
    child.kill("SIGINT");
    expect(await done).toMatchObject({ code: 130, stderr: expect.stringContaining("muster fetch c") });
    await waitsForFetch(site);
    const worker = await site.pod(1);
    await deletePod(worker);
    await until(async () => !(await site.get(pods, worker.metadata.name)));
    expect(await site.atDesk("fetch", "c").done).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/files of rank 1 were lost with the pod;.*give --workspace/),
    });
    expect(readTree(site.desk)).toEqual({ "c-0.saved": "" });
    expect(await site.ended()).toMatchObject({ reason: "DeadlineExceeded" });
  },
);

clusterTest(
  "results that no workspace takes are given up when --keep says, and reported as lost",
  async ({ site }) => {
    expect(
      await site.submit("--detach --download out --keep 2s --workspace-class missing", "touch", "out").done,
    ).toMatchObject({
      code: 0,
      stdout: "c\n",
    });
    expect(await site.ended()).toMatchObject({ phase: "Succeeded" });
    expect(await site.atDesk("fetch", "c").done).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/lost.*give --workspace/),
    });
  },
);

for (const [name, spec, runtimeTest] of [
  ["the remote shell", plain, clusterTest],
  ["Flux", flux, fluxTest],
]) {
  runtimeTest(
    `with ${name}, a new worker and a new lead get the upload as it was, from a pod`,
    async ({ site }) => {
      writeTree(site.desk, { input: "as sent" });
      const rawScript = `echo "$HOSTNAME $(<input)" >>/shared/seen; [[ $MUSTER_ATTEMPT = 2 ]] || echo changed >input; ${untilGo}`;
      const job = spec({ commands: { rawScript }, volumes: site.volumes }, { size: 2 });
      expect((await runAtDesk(site, job, "--upload input --detach").done).code).toBe(0);
      for (const [count, rank] of [
        [2, 1],
        [4, 0],
      ]) {
        await until(() => site.lines("seen").length === count);
        await deletePod(await site.pod(rank));
      }
      await until(() => site.lines("seen").length === 6);
      site.write("go");
      expect(
        site
          .lines("seen")
          .filter((line) => line.endsWith("as sent"))
          .sort(),
      ).toEqual(["c-0 as sent", "c-0 as sent", "c-1 as sent", "c-1 as sent", "c-1 as sent"]);
      expect(await site.ended()).toMatchObject({ phase: "Succeeded" });
    },
  );
}

clusterTest("a full disk in a pod is named, and cp then changes nothing there", async ({ site }) => {
  writeTree(site.desk, { big: randomBytes(3_000_000), "small/big": "small" });
  const volumes = {
    work: { path: "/work", emptyDir: true, emptyDirMedium: "memory", emptyDirSizeLimit: "2Mi" },
  };
  const job = plain({ args: ["sleep", "600"], workingDir: "/work", volumes });
  expect(await runAtDesk(site, job, "--upload big").done).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/Failed .*cannot store the upload: .*No space left/),
  });
  await runAtDesk(site, job, "--upload small/big --replace --detach").done;
  expect(await site.atDesk("cp", "big", "c:").done).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("No space left"),
  });
  expect(await site.shell("ls -A; cat big")).toBe("big\nsmall");
});

clusterTest("after a full disk here, the results can be fetched to another", async ({ site }) => {
  await site.submit("--detach --download out", "bash", "-c", "head -c 3M /dev/zero >out").done;
  const onSmallDisk = 'mount -t tmpfs -o size=1m tmpfs "$0" && cd "$0" && "$@"; echo "$? $(ls -A)"';
  const fetch = [process.execPath, resolve("dist/muster.js"), "fetch", "c", "-n", site.namespace];
  const options = { env: { KUBECONFIG: sandbox.kubeconfig } };
  expect(
    await start("unshare", ["--mount", "sh", "-c", onSmallDisk, site.desk, ...fetch], options).done,
  ).toMatchObject({
    stdout: "1 \n",
    stderr: expect.stringMatching(/no space left on device\n.*muster fetch c/),
  });
  expect((await site.atDesk("fetch", "c").done).code).toBe(0);
  expect(readFileSync(join(site.desk, "out"))).toHaveLength(3 * 2 ** 20);
});

clusterTest("an upload and a download that are cut are made again", async ({ site }) => {
  const data = randomBytes(20_000_000);
  writeTree(site.desk, { data });
  const proxy = await startProxy(client, join(site.folder, "flaky"));
  const toCut = new Set(["command=upload", "command=get"]);
  proxy.before = ({ url }, socket) => {
    if (![...toCut].some((word) => url.includes(word) && toCut.delete(word))) return;
    const timer = setInterval(() => socket.bytesRead + socket.bytesWritten > 1e6 && socket.destroy(), 2);
    socket.on("close", () => clearInterval(timer));
  };
  const { code } = await site.submit(
    `--upload data --download back --kubeconfig ${proxy.kubeconfig}`,
    "mv",
    "data",
    "back",
  ).done;
  proxy.close();
  expect([code, readFileSync(join(site.desk, "back")).equals(data)]).toEqual([0, true]);
  expect(proxy.requests.filter(({ url }) => /command=(upload|get)/.test(url))).toHaveLength(4);
});

clusterTest("cp reaches every pod or one, and spec.files needs no writable folder", async ({ site }) => {
  const files = { "/etc/solver.conf": "absolute", "in/put": "relative" };
  await site.create(
    plain({ args: ["sleep", "600"], securityContext: { runAsUser: 4321 } }, { size: 2, files }),
  );
  await site.reaches({ reason: "Running", ready: 2 });
  writeTree(site.desk, { "a b": "all", one: "one" });
  const cp = async (...args) => expect(await site.atDesk("cp", ...args).done).toMatchObject({ code: 0 });
  await cp("a b", "c:in");
  await cp("--rank", "1", "one", "c:in/renamed");
  await cp("c:in", "back/");
  await cp("--rank", "1", "c:/etc/solver.conf", "back/conf");
  expect(readTree(join(site.desk, "back"))).toEqual({
    "in/a b": "all",
    "in/renamed": "one",
    "in/put": "relative",
    conf: "absolute",
  });
  expect(await site.atDesk("cp", "c:none", ".").done).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("nothing in c matches none"),
  });
});

clusterTest(
  "resume needs the upload again, unless a workspace or the working directory has it",
  async ({ bare }) => {
    writeTree(bare.desk, { input: "sent\n" });
    const rawScript = "cat input >>/shared/seen; echo changed >input; sleep 600";
    for (const [workingDir, flags] of [
      [undefined, ""],
      [undefined, " -d"],
      ["/shared", " -d"],
    ]) {
      const before = bare.lines("seen").length;
      const job = plain({ commands: { rawScript }, volumes: bare.volumes, workingDir });
      const run = runAtDesk(bare, job, `--upload input --replace${flags}`);
      await until(() => bare.lines("seen").length === before + 1);
      if (!flags) run.child.kill("SIGINT");
      await run.done;
      expect((await bare.muster("suspend", "c")).code).toBe(0);
      await until(async () => (await bare.list(pods, "muster/minicluster")).length === 0);
      expect((await bare.muster("resume", "c")).code).toBe(flags ? 0 : 2);
      if (!flags) expect((await bare.atDesk("resume", "c", "--upload", "input").done).code).toBe(0);
      await until(() => bare.lines("seen").length === before + 2);
    }
    expect(bare.lines("seen")).toEqual(["sent", "sent", "sent", "sent", "sent", "changed"]);
  },
);
