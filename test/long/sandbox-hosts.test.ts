import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { pods } from "../../src/kube/resources.ts";
import { findProgram } from "../../src/sandbox/commands.ts";
import { hostFrom } from "../../src/sandbox/layout.ts";
import { start } from "../support/cli.ts";
import { clusterTest } from "../support/fixtures.ts";
import { hostView, ownSandbox, processesWith } from "../support/own-sandbox.ts";
import { images, mpich } from "../support/specs.ts";
import { until } from "../support/until.ts";

clusterTest("the sandbox holds a container to its CPU and memory limits", async ({ bare }) => {
  const script = "cd /sys/fs/cgroup; cat cpu.max || cat cpu/cpu.cfs_quota_us; exec tail /dev/zero";
  const container = {
    name: "c",
    image: images.mpi,
    // The ulimit protects the host, in case the sandbox does not.
    command: ["bash", "-c", `ulimit -v 1000000; ${script}`],
    resources: { limits: { cpu: "500m", memory: "32Mi" } },
  };
  await bare.add(pods, "c", { spec: { restartPolicy: "Never", containers: [container] } });
  const ending = await until(
    async () => (await bare.get(pods)).status.containerStatuses?.[0].state.terminated,
  );
  expect(ending).toMatchObject({ reason: "OOMKilled", exitCode: 137 });
  expect((await bare.kubectl("logs", "c")).stdout).toMatch(/^50000\b/m);
});

/** Returns a function that runs a muster command in a mount namespace of its own, after the shell text `setUp`. */
const musterAfter = (setUp, program, env) => (args) =>
  start("unshare", ["--mount", "bash", "-ec", `${setUp}; exec "$@"`, "bash", ...program, ...args], { env })
    .done;

/** Boots a sandbox that cannot have cgroups, runs work in it, and takes it down. */
async function expectToWorkWithoutLimits({ command, inspect, run }, onTestFinished) {
  const before = hostView();
  onTestFinished(() => command("down"));
  const { code, stderr } = await command("up");
  expect(code, stderr).toBe(0);
  expect(stderr).toContain("This sandbox does not enforce CPU and memory limits");
  expect((await command("status")).stdout).toMatch(/^Limits +not enforced$/m);
  const { folder } = await inspect();
  const main = { command: "mpi-hello", resources: { limits: { memory: "1Gi" } } };
  expect(await run(mpich(main, { size: 2 }))).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("rank 1/2 on c-1 sum 1"),
  });
  expect(processesWith("cmdline", folder)).toContain("kubelet");
  expect((await command("down")).code).toBe(0);
  expect([processesWith("cmdline", folder), existsSync(folder), hostView()]).toEqual([[], false, before]);
}

it("a sandbox boots where cgroups are read-only, and says that it enforces no limits", ({
  onTestFinished,
}) => {
  const setUp = "findmnt -ln -t cgroup,cgroup2 -o TARGET | xargs -n 1 mount -o remount,bind,ro";
  const cli = musterAfter(setUp, [process.execPath, "dist/muster.js"], { MUSTER_FLUX_PREFIX: "/none" });
  return expectToWorkWithoutLimits(ownSandbox("test-no-cgroups", cli), onTestFinished);
});

describe.skipIf(!existsSync("/etc/subuid"))("for an ordinary user", () => {
  /** Makes a home with copies of Node and Muster. Only the commands of this test see the user's account. */
  function makeUser(subordinateIds, onTestFinished) {
    const home = mkdtempSync(join(tmpdir(), "muster-test-"));
    onTestFinished(() => rmSync(home, { recursive: true }));
    chmodSync(home, 0o755);
    writeFileSync(join(home, "passwd"), `${readFileSync("/etc/passwd")}ada:x:4242:4242::${home}:/bin/sh\n`);
    writeFileSync(join(home, "ids"), subordinateIds);
    const programs = [process.execPath, findProgram(process.env, "micromamba", "mamba", "conda")];
    execFileSync("cp", ["-rL", ...programs, "dist", "package.json", home]);
    const setUp = `cd; chown -R 4242:4242 .; mount --bind passwd /etc/passwd; mount --bind ids /etc/subuid; mount --bind ids /etc/subgid`;
    const program = "setpriv --reuid=4242 --regid=4242 --clear-groups ./node dist/muster.js".split(" ");
    const env = {
      HOME: home,
      PATH: `${home}:/usr/bin:/bin`,
      MUSTER_CACHE: join(home, "cache"),
      MUSTER_FLUX_PREFIX: "/none",
    };
    return { home, sandbox: ownSandbox("default", musterAfter(setUp, program, env)) };
  }

  it("without subordinate ids, one message says how to get them", async ({ onTestFinished }) => {
    expect(await makeUser("", onTestFinished).sandbox.command("up")).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/^muster: .*`sudo usermod --add-subuids \S+ --add-subgids \S+ ada`.*\n$/),
    });
  });

  it("with them, the sandbox boots in a user namespace", async ({ onTestFinished, skip }) => {
    if (!findProgram(process.env, "newuidmap")) skip("the package uidmap is not installed");
    const { home, sandbox } = makeUser("ada:200000:65536\n", onTestFinished);
    // A copy of the programs and layers saves building them again.
    const copy = 'mkdir -p "$0" && cp -a kubernetes-* node-* layer-{pause,base,mpi}-* "$0"';
    const cwd = join(hostFrom(process.env, console.error).cache, "store");
    execFileSync("bash", ["-c", copy, join(home, "cache/store")], { cwd });
    await expectToWorkWithoutLimits(sandbox, onTestFinished);
  });
});
