import { join } from "node:path";
import { expect } from "vitest";
import { clusterTest } from "../support/fixtures.ts";
import { firstDifference, numbers, startRun, waitFor } from "../support/output.ts";
import { startProxy } from "../support/proxy.ts";
import { client, rbac } from "../support/site.ts";
import { mpich, quiet } from "../support/specs.ts";
import { until } from "../support/until.ts";

const running = (site, script, spec) =>
  mpich({ commands: { script }, volumes: site.volumes }, { ...quiet, ...spec });

clusterTest(
  "without the right to exec, run prints the merged log, and the lead does not wait for it",
  async ({ site }) => {
    const resources = ["miniclusters", "pods", "pods/log", "leases"];
    await client.apply(rbac("ClusterRole"), {
      metadata: { name: "test-no-exec" },
      rules: [{ apiGroups: ["*"], resources, verbs: ["*"] }],
    });
    const spec = running(site, `echo out; ${waitFor("go")}; echo err >&2`);
    const { output, done } = startRun(site, spec, "--kubeconfig", await site.user("reader", "test-no-exec"));
    await until(() => output.stdout === "out\n");
    site.write("go");
    expect(await done).toMatchObject({
      code: 0,
      stdout: "out\nerr\n",
      stderr: expect.stringMatching(/merges standard error into standard output: .*pods\/exec/),
    });
    expect((await site.kubectl("get", "mc", "c", "-o", "yaml")).stdout).not.toContain("reader-expected");
  },
);

clusterTest(
  "when the lead's disk is full, the work goes on and run prints the rest from the log",
  async ({ site }) => {
    const volumes = [{ name: "flux-view", emptyDir: { medium: "Memory", sizeLimit: "256Ki" } }];
    const script = `echo 1; ${waitFor("go")}; seq 2 100000`;
    const { output, done } = startRun(site, running(site, script, { podTemplate: { spec: { volumes } } }));
    await until(() => output.stdout === "1\n");
    site.write("go");
    const { code, stdout, stderr } = await done;
    expect([code, firstDifference(stdout, numbers(1, 100_000))]).toEqual([0, undefined]);
    expect(stderr).toContain("the lead cannot write to its disk");
    expect(stderr).not.toContain("missing");
  },
);

clusterTest(
  "run prints each lead's output once, also what a lead wrote while it could not be reached",
  async ({ site }) => {
    const proxy = await startProxy(client, join(site.folder, "flaky"));
    const script = `[ -e /shared/go ] && { echo again; exit; }
    seq 1000; ${waitFor("go")}; seq 1001 2000; sleep 1000`;
    const { output, done } = startRun(site, running(site, script), "--kubeconfig", proxy.kubeconfig);
    await until(() => output.stdout.endsWith("\n1000\n"));
    for (const exec of proxy.execs) exec.stall();
    site.write("go");
    await until(async () => (await site.log()).endsWith("\n2000\n"));
    await site.kubectl("exec", "job/c", "--", "bash", "-c", "kill 1");
    const { code, stdout, stderr } = await done;
    proxy.close();
    // Muster's own lines about the stop are in the log too.
    expect([code, stdout.replace(/^muster: .*\n/gm, "")]).toEqual([0, `${numbers(1, 2000)}again\n`]);
    expect(stderr).not.toContain("missing");
  },
);

clusterTest(
  "a run that was frozen for too long says which lines it has lost, and fails",
  async ({ site }) => {
    // The kernel may buffer tens of megabytes on the way to the CLI, so the pod's end of the connection is frozen too.
    const toBridge = `for each in /proc/[0-9]*; do grep -qsaw bridge $each/cmdline && kill -$1 \${each#/proc/}; done; true`;
    site.write("signal.sh", toBridge);
    const signalBridge = (signal) => `sh /shared/signal.sh ${signal}`;
    const flood = `${signalBridge("STOP")}; head -c 14999250 /dev/zero | base64 -w 1000 | nl -v 2 -w 6 -n rz`;
    const script = `echo 1; ${waitFor("go")}; ${flood}; echo 020001; ${signalBridge("CONT")}; touch /shared/written; ${waitFor("end")}`;
    const { child, output, done } = startRun(site, running(site, script));
    await until(() => output.stdout);
    child.kill("SIGSTOP");
    site.write("go");
    await until(() => site.has("written"));
    child.kill("SIGCONT");
    await until(() => output.stdout.endsWith("020001\n"));
    site.write("end");
    const { code, stdout, stderr } = await done;
    const gaps = [...stderr.matchAll(/lines (\d+) to (\d+) of c-0-\w+ are missing/g)];
    const wholeLines = stdout.match(/^\d+(?=(\t.{1000})?$)/gm);
    const printed = new Set(wholeLines.map(Number));
    for (let line = 1; line <= 20_001; line++) {
      const isMissing = gaps.some(([, from, to]) => line >= from && line <= to);
      if (printed.has(line) === isMissing)
        expect.fail(`line ${line} is wrongly accounted for in:\n${stderr}`);
    }
    expect([code, (await site.ended()).phase]).toEqual([1, "Succeeded"]);
  },
);
