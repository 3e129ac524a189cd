import { resolve } from "node:path";
import { describe, expect } from "vitest";
import { pods } from "../../../src/kube/resources.ts";
import { start } from "../../support/cli.ts";
import { writeTree } from "../../support/desk.ts";
import { clusterTest, fluxTest, runtimes } from "../../support/fixtures.ts";
import { sandbox } from "../../support/site.ts";
import { flux, images, manifest, plain } from "../../support/specs.ts";
import { until } from "../../support/until.ts";

/** Runs a shell line at the user's desk. In it, `submit` starts the MiniCluster `c` with this spec. */
function shell(site, spec, line) {
  writeTree(site.desk, { "c.json": JSON.stringify(manifest(spec)), input: "skipped\nfirst\nsecond\n" });
  const functions = `muster() { "$NODE" "$MUSTER" "$1" -n ${site.namespace} "\${@:2}"; }
    submit() { muster submit -f c.json --replace "$@"; }`;
  const env = { KUBECONFIG: sandbox.kubeconfig, NODE: process.execPath, MUSTER: resolve("dist/muster.js") };
  return start("bash", ["-c", `${functions}\n${line}`], { env, cwd: site.desk }).done;
}

const count = `sh -c 'echo "task $MUSTER_TASK read $(wc -l </dev/stdin)"'`;
const sorted = (text) => text.trimEnd().split("\n").sort();
const unused = { args: ["true"] };
/** A pipe that stays open and silent for as long as its reader does. */
const openPipe = "mkfifo pipe; exec <>pipe;";

describe.concurrent.each(runtimes)("under %s", (_, spec, runtimeTest) => {
  runtimeTest(
    "task 0 reads a file from the caller's offset, or a pipe, and no other task does",
    async ({ site }) => {
      const job = spec(unused, { size: 2 });
      const file = await shell(site, job, `{ read -r; submit -- ${count}; echo "$? $(head -n 1)"; } <input`);
      expect(sorted(file.stdout)).toEqual(["0 first", "task 0 read 2", "task 1 read 0"]);
      const pipe = await shell(site, job, `seq 2000000 | submit -- ${count}`);
      expect([pipe.code, sorted(pipe.stdout)]).toEqual([0, ["task 0 read 2000000", "task 1 read 0"]]);
    },
  );
});

clusterTest("a detached job gets a pipe that has ended, and needs it again to resume", async ({ site }) => {
  const job = plain({ ...unused, volumes: site.volumes });
  const line = "seq 2 | submit -d -- sh -c 'cat >>/shared/seen; sleep 600'";
  expect((await shell(site, job, line)).code).toBe(0);
  await until(() => site.lines("seen").length === 2);
  await site.muster("suspend", "c");
  await until(async () => (await site.list(pods)).length === 0);
  await site.reaches({ phase: "Suspended" });
  expect(await site.muster("resume", "c")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("<FILE"),
  });
  expect((await shell(site, job, "echo again | muster resume c")).code).toBe(0);
  await until(() => site.lines("seen").join() === "1,2,again");
});

clusterTest("a pipe that stays open fails only the work that waits for it in vain", async ({ site }) => {
  const job = plain(unused);
  expect(await shell(site, job, `${openPipe} submit -- echo ran`)).toMatchObject({
    code: 0,
    stdout: "ran\n",
  });
  expect((await shell(site, job, `rm pipe; ${openPipe} submit -d -- wc -l`)).code).toBe(0);
  expect(await site.ended()).toMatchObject({
    phase: "Failed",
    message: expect.stringContaining("task 0 waits for standard input that cannot come"),
  });
  expect((await shell(site, job, "submit --no-stdin -- wc -l <input")).stdout).toBe("0\n");
});

clusterTest("a sweep refuses input, and a dry run says that it leaves it out", async ({ bare }) => {
  expect(await shell(bare, plain(unused), "submit --matrix I=1,2 -- cat <input")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("standard input serves one job"),
  });
  expect(await shell(bare, plain(unused), "submit --dry-run -- cat <input")).toMatchObject({
    stdout: expect.not.stringContaining("stdin"),
    stderr: expect.stringContaining("no part of the manifest"),
  });
});

fluxTest(
  "a launcher script reads the input, and tasks that Flux runs unwrapped refuse it",
  async ({ site }) => {
    expect((await shell(site, flux(unused), "submit --launcher -- flux run wc -l <input")).stdout).toBe(
      "3\n",
    );
    const unwrapped = flux({ command: "wc -l", commands: { prefix: "env" } });
    expect(await shell(site, unwrapped, "submit <input")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("standard input cannot reach task 0"),
    });
  },
);

fluxTest("a job in a standing cluster gets a file in task 0, and leaves no copy of it", async ({ site }) => {
  await site.muster("submit", "--interactive", "--name", "c", "-N", "2", "--image", images.flux);
  const into = (flags) => shell(site, flux(unused), `muster submit --into c ${flags} -- ${count} <input`);
  expect(sorted((await into("-N 2")).stdout)).toEqual(["task 0 read 3", "task 1 read 0"]);
  expect((await into("-N 1")).stdout).toBe("task 0 read 3\n");
  for (const rank of [0, 1]) expect(await site.shell("ls /mnt/flux", rank)).not.toContain("muster-stdin");
  const pipe = await shell(site, flux(unused), `${openPipe} muster submit --into c -- wc -l`);
  expect(pipe).toMatchObject({ code: 1, stderr: expect.stringContaining("Bad file descriptor") });
});
