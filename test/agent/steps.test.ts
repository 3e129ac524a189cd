import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { readTree, writeTree } from "../support/desk.ts";
import { evict, hasOwnMounts, localSteps, resultsOf } from "../support/local-steps.ts";

/** Runs a launcher script to its end in pods on this machine. */
async function run(script, { size = 2, ...options } = {}) {
  const start = await localSteps(script, { ...options, spec: { size, ...options.spec } });
  const pods = Array.from({ length: size }, (_, rank) => start(rank));
  return { ...(await pods[0].done), pods };
}

const awaiting = (name) => `until [ -e $SEEN/${name} ]; do sleep 0.01; done`;
const hasSeen = ({ seen }, name) =>
  expect.poll(() => existsSync(join(seen, name)), { timeout: 20_000, interval: 10 }).toBe(true);

describe.skipIf(!hasOwnMounts)("the steps of a launcher script", () => {
  it("get what the lead has changed, and the lead has their changes when they return", async () => {
    const { code, log } = await run(
      `mkdir out; cd out; mpirun '0 1 2' 'echo $((MUSTER_POD + 1)) >$MUSTER_POD'; cat *
      mpirun 1 'cat 2; echo failed >note; exit 3'; echo $? $(cat note)`,
      { size: 3 },
    );
    expect([code, log]).toEqual([0, "1\n2\n3\n3\n3 failed\n"]);
  });

  it("carry folders, removals, links, modes, times and any name, in both directions", async () => {
    const changes = `rm -r gone; rm -r was-folder; echo file >was-folder; rm was-file; mkdir was-file
      rm -r now-link; ln -s kept now-link; ln -s nothing broken; mkdir -p empty/deep locked; echo in >locked/file
      chmod 555 locked; printf x >"$(printf "caf\\351\\nname")"; chmod 750 kept/tool; touch -d @1000000000.5 kept/old
      : >zero; yes | head -c 3000000 >large`;
    const pre = `for side in down up; do mkdir $side; (cd $side; mkdir -p gone/deep was-folder now-link kept
      touch -d @5 gone/deep/a was-folder/a was-file now-link/tool kept/tool kept/old); done`;
    const state = `find . -type f -printf "%p %m %.12T@ " -exec cksum {} ";" -o -printf "%p %y %m %l\\n" | LC_ALL=C sort`;
    const { code, log } = await run(
      `set -e; (cd down; ${changes}); mpirun 1 'cd up; ${changes}; cd ..; ${state} >$SEEN/worker'
      ${state} | diff -a - $SEEN/worker; cat up/was-folder up/locked/file; ls up/kept; chmod -R u+w .; mpirun 1 :`,
      { main: { commands: { pre } } },
    );
    expect([code, log]).toEqual([0, "file\nin\nold\ntool\n"]);
  });

  it("leave each pod what its hooks made, and volumes that are mounted below the folder", async () => {
    const pre = "echo $MUSTER_POD >id; (exec 3>>server.log; sleep 60 >&3 2>&3 &)";
    const { code, log } = await run(
      `echo lead | tee shared >volume/file
      mpirun '0 1' 'mkdir __pycache__; echo $MUSTER_POD | tee -a server.log __pycache__/a volume/file >/dev/null'
      mpirun 1 'cat shared id server.log volume/file'; cat id server.log`,
      { main: { commands: { pre } }, mount: "mkdir own/volume; mount -t tmpfs none own/volume" },
    );
    expect([code, log]).toEqual([0, "lead\n1\n1\n1\n0\n0\n"]);
  });

  it("fail for good if pods change one file differently, and each pod keeps its version", async () => {
    const { code, report, pods } = await run(
      `mpirun '0 1 2' 'echo alike >same'; mpirun '1 2' 'echo $MUSTER_POD | tee own-$MUSTER_POD >result'; exit 0`,
      { size: 3, spec: { retries: 2 } },
    );
    expect([code, report.attempts]).toEqual([1, 1]);
    expect(report.message).toMatch(/^pods c-1 and c-2 changed result differently; .* use a shared claim/);
    expect(readTree(pods[0].path("own"))).toEqual({ same: "alike\n", "own-1": "1\n", "own-2": "2\n" });
    expect([pods[1].read("own/result"), pods[2].read("own/result")]).toEqual(["1\n", "2\n"]);
    expect(await resultsOf(pods[1])).toEqual(["result"]);
  });

  it("never replace a file that the script has open for writing", async () => {
    const { report, pods } = await run(`exec >out.log; mpirun 1 'echo task >>out.log'; exit 0`);
    expect(report.message).toContain("pods c-0 and c-1 changed out.log differently");
    expect(pods.map((pod) => pod.read("own/out.log"))).toEqual(["", "task\n"]);
  });

  it("run side by side with no false clash, while the script appends to its log", async () => {
    const slow = `echo -n start >same; [ $MUSTER_POD = 0 ] || echo -n " and" >>same; touch $SEEN/began-$MUSTER_POD
      echo early; ${awaiting("go")}; echo whole >same; echo late`;
    const { code, log } = await run(
      `set -e; mpirun '0 1' '${slow}' >out.log &
      ${awaiting("began-0")}; ${awaiting("began-1")}
      for step in 1 2 3; do mpirun 1 "echo $step >>quick"; echo between >>other.log; done
      touch $SEEN/go; wait $!; cat same quick; sort out.log`,
    );
    expect([code, log]).toEqual([0, "whole\n1\n2\n3\nearly\nearly\nlate\nlate\n"]);
  });

  it("leave a worker no result that the lead has, and the lead gets what is left at the end", async () => {
    const { code, pods } = await run(
      `echo given >input; ln -s made link; mpirun 1 'echo 1 >made; mkdir run; echo 1 >run/a; ln -s run latest'
      mpirun 1 'echo 2 >made; (${awaiting("go")}; echo late >late; touch $SEEN/done) &>/dev/null &'
      echo newer >made; touch $SEEN/go; ${awaiting("done")}`,
    );
    expect([code, pods[0].read("own/late"), await resultsOf(pods[1])]).toEqual([0, "late\n", []]);
    expect(await resultsOf(pods[0])).toEqual(["input", "late", "latest", "link", "made", "run/a"]);
  });

  it("fail clearly when a pod's disk is full", async () => {
    const mount = "[ $JOB_COMPLETION_INDEX = 0 ] || mount -t tmpfs -o size=1m none own";
    const { code, report, log } = await run("yes | head -c 9000000 >large; mpirun 1 'echo ran'", { mount });
    expect([code, log.includes("ran")]).toEqual([1, false]);
    expect(report.message).toMatch(/^pod c-1 cannot share .* cannot write large: No space left .* --disk/);
  });

  it("give a worker that replaces a lost one all that the lead has changed", async () => {
    const start = await localSteps(
      `if [ $MUSTER_ATTEMPT = 1 ]; then echo lead >a; mpirun '1 2' 'echo worker >b'; mpirun 1 'touch $SEEN/began; sleep 60'
      else echo second >>checkpoint; mpirun '1 2' 'echo $(cat a b checkpoint)'; fi`,
      { spec: { size: 3 } },
    );
    const pods = [0, 1, 2].map((rank) => start(rank));
    await hasSeen(start, "began");
    evict(pods[1]);
    await expect.poll(() => pods[0].read("log"), { timeout: 20_000 }).toContain("a worker was lost");
    for (const pod of [pods[0], pods[2]]) writeTree(pod.path("own"), { checkpoint: "first\n" });
    start(1);
    const { code, log } = await pods[0].done;
    expect([code, log.match(/^lead .*/gm)]).toEqual([0, Array(2).fill("lead worker first second")]);
  });

  it("run again if a worker is lost before the lead has its changes", async () => {
    const start = await localSteps(
      `$SEEN/mpiexec.hydra --foreground 60 bash -c '$HYDRA_LAUNCHER_EXEC c-1 "echo $MUSTER_ATTEMPT >part"
        touch $SEEN/ended; ${awaiting("go")}'; cat part; exit 0`,
    );
    const [lead, worker] = [start(0), start(1)];
    await hasSeen(start, "ended");
    evict(worker);
    await worker.done;
    writeFileSync(join(start.seen, "go"), "");
    await expect.poll(() => lead.read("log"), { timeout: 20_000 }).toContain("a worker was lost");
    start(1);
    expect(await lead.done).toMatchObject({ code: 0, log: expect.stringMatching(/^2$/m) });
  });

  it("find nothing of an earlier lead's work in a worker", async () => {
    const start = await localSteps(
      `if [ -e $SEEN/began ]; then mpirun 1 'echo $(ls) $(cat input)'
      else mkdir out; mpirun 1 'echo old | tee out/1 >input'; mpirun 1 'touch partial $SEEN/began; sleep 60'; fi`,
      { main: { commands: { pre: "echo fresh >input" } } },
    );
    const [lead] = [start(0), start(1)];
    await hasSeen(start, "began");
    evict(lead);
    await lead.done;
    expect(await start(0).done).toMatchObject({ code: 0, log: "input fresh\n" });
  });

  it("still exchange their files, with a warning, if the script has replaced LD_PRELOAD", async () => {
    const { code, log } = await run("echo 1 >a; LD_PRELOAD= mpirun 1 'cp a b'; cat b");
    expect([code, log]).toEqual([0, expect.stringMatching(/^muster: warning: .* LD_PRELOAD.*\n1\n$/)]);
  });

  it("leave out the parts of the image's folder that have too many files", async () => {
    const mount = "mkdir own/source own/case; (cd own/source; seq 5001 | xargs touch); sleep 0.05";
    const { code, log } = await run("mpirun 1 'touch source/new case/new'; echo */new", { mount });
    expect([code, log]).toEqual([
      0,
      expect.stringMatching(/do not share changes in source;.*\ncase\/new\n$/),
    ]);
  });

  it.each([
    ["lasts", { settings: { workingDirLasts: true } }],
    ["is /", { main: { commands: { pre: "cd /" } } }],
    ["cannot be written", { mount: "chmod 555 own" }],
    ["is one that every pod mounts", { main: { commands: { pre: "cd $SEEN" } } }],
  ])("share nothing if the working directory %s", async (_, options) => {
    const { code, log } = await run(`echo \${PORT_GUARD_AGENT-off}; mpirun 1 'echo ran'`, options);
    expect([code, log]).toEqual([0, "off\nran\n"]);
  });
});
