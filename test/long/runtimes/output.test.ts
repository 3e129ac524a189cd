import { createHash, randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { clusterTest, runtimes } from "../../support/fixtures.ts";
import { firstDifference, numbers, startRun, waitFor } from "../../support/output.ts";
import { startProxy } from "../../support/proxy.ts";
import { client } from "../../support/site.ts";
import { mpich, quiet } from "../../support/specs.ts";
import { until } from "../../support/until.ts";

const mebibytes = (pid, field) =>
  Number(readFileSync(`/proc/${pid}/status`, "utf8").match(`${field}:\\s*(\\d+)`)[1]) / 1024;

const runningUnder = (spec) => (site, script) => spec({ commands: { script }, volumes: site.volumes }, quiet);

/**
 * Output that has lost its start may begin within a line. That line must be the end of the expected one. A log that
 * rotated after its last line is empty, and then every line must be said to be missing.
 */
function expectNumbersAfter(missing, text) {
  expect(text.slice(-40), "the end of the output").toBe(
    text && numbers(2_999_996, 3_000_000).slice(-text.length),
  );
  const [first] = text.split("\n", 1);
  const next = String(Number(missing) + 1);
  const completed = (missing > 0 && text ? next.slice(0, next.length - first.length) : "") + text;
  expect(firstDifference(completed, numbers(Number(next), 3_000_000))).toBeUndefined();
}

describe.concurrent.each(runtimes)("under %s", (_, spec, runtimeTest) => {
  const running = runningUnder(spec);

  runtimeTest(
    "run prints every line once while the log rotates, and logs says how many it lacks",
    async ({ site }) => {
      const script = `seq 1000000; ${waitFor("second")}; seq 1000001 2000000; ${waitFor("third")}; seq 2000001 3000000`;
      const { output, done } = startRun(site, running(site, script));
      await until(() => output.stdout.endsWith("\n1000000\n"));
      // A rotation may cut a line, so the new log can also begin with a 1 that stands alone.
      await until(async () => (await site.kubectl("logs", "job/c", "--limit-bytes=4")).stdout !== "1\n2\n");
      // A running lead's count is a lower bound, so a rotation in the middle of the flood may show only with the next.
      await until(async () =>
        /at least \d+ lines of c-0-\w+ are missing/.test((await site.muster("logs", "c")).stderr),
      );
      site.write("second");
      await until(() => output.stdout.endsWith("\n2000000\n"));
      const follower = site.startMuster("logs", ["-f", "c"]);
      await until(() => follower.output.stdout.endsWith("\n2000000\n"));
      site.write("third");
      const { code, stdout, stderr } = await done;
      expect([code, firstDifference(stdout, numbers(1, 3_000_000))]).toEqual([0, undefined]);
      expect(stderr).not.toContain("missing");

      const followed = await follower.done;
      const [, gap = 0] = /lines 1 to (\d+) of c-0-\w+ are missing/.exec(followed.stderr) ?? [];
      // The spool counts a line that has lost its start among the missing ones.
      const beginsMidLine = !followed.stdout.startsWith(`${Number(gap) + 1}\n`);
      expectNumbersAfter(beginsMidLine ? gap - 1 : gap, followed.stdout);

      const log = await site.muster("logs", "c");
      const [, missing] = /(\d+) of the 3000000 lines of c-0-\w+ are missing/.exec(log.stderr);
      expectNumbersAfter(missing, log.stdout);
    },
    300_000,
  );

  runtimeTest("run keeps the streams of a short job apart, byte for byte", async ({ site }) => {
    const bytes = Buffer.concat([
      randomBytes(300_000),
      Buffer.alloc(3_000_000, "long\\n"),
      Buffer.from("\r\nend"),
    ]);
    site.write("bytes", bytes);
    const { child, done } = startRun(site, running(site, "echo first >&2; cat /shared/bytes; echo last >&2"));
    child.stdout.setEncoding("latin1");
    const { code, stdout, stderr } = await done;
    expect([code, firstDifference(stdout, bytes.toString("latin1"))]).toEqual([0, undefined]);
    expect(stderr.split("\n").filter((line) => /^[a-z]+$/.test(line))).toEqual(["first", "last"]);
  });
});

describe.concurrent("between the lead and the CLI, where no runtime has a part", () => {
  const running = runningUnder(mpich);

  clusterTest(
    "a reader that stalls holds up neither the work nor memory, and loses nothing",
    async ({ site }) => {
      const block = numbers(1, 1000).replaceAll("\n", `${"x".repeat(1000)}\n`);
      site.write("block", block);
      const blocks = 160;
      const script = `echo ready; ${waitFor("go")}; for n in {1..${blocks}}; do cat /shared/block; done`;
      const { child, output, done } = startRun(site, running(site, script));
      await until(() => output.stdout === "ready\n");
      const before = mebibytes(child.pid, "VmRSS");
      child.stdout.removeAllListeners("data").pause();
      site.write("go");
      expect((await site.ended()).phase).toBe("Succeeded");
      expect(mebibytes(child.pid, "VmHWM") - before).toBeLessThan(blocks / 2);

      const [read, written] = [createHash("md5"), createHash("md5")];
      child.stdout.on("data", (text) => read.update(text)).resume();
      for (let count = 0; count < blocks; count++) written.update(block);
      expect([(await done).code, read.digest("hex")]).toEqual([0, written.digest("hex")]);
    },
    300_000,
  );

  clusterTest("run goes on from the same byte when its connection is cut", async ({ site }) => {
    const proxy = await startProxy(client, join(site.folder, "flaky"));
    const script = `seq -f '%01000g' 30000; echo last >&2`;
    const { child, done } = startRun(site, running(site, script), "--kubeconfig", proxy.kubeconfig);
    let [bytes, cuts] = [0, 0];
    child.stdout.on("data", ({ length }) => {
      if ((bytes += length) < 2_000_000 * (cuts + 1) || proxy.execs.size === 0) return;
      cuts++;
      for (const exec of proxy.execs) exec.cut();
    });
    const { code, stdout, stderr } = await done;
    proxy.close();
    const expected = numbers(1, 30_000).replace(/\d+/g, (number) => number.padStart(1000, "0"));
    expect([code, firstDifference(stdout, expected), stderr]).toEqual([
      0,
      undefined,
      expect.stringMatching(/^last$/m),
    ]);
    expect(proxy.requests.filter(({ isExec }) => isExec).length).toBeGreaterThan(2);
  });
});
