import { expect } from "vitest";
import { calls } from "../../src/frisbee/call/api/call.ts";
import { pods } from "../../src/kube/resources.ts";
import { clusterTest } from "../support/fixtures.ts";
import { frisbeeManifest, onWeb, selector } from "../support/frisbee-site.ts";
import { numbers } from "../support/output.ts";
import { images, untilGo } from "../support/specs.ts";
import { until } from "../support/until.ts";

const durable = (line, fields) => onWeb(line, { durable: true, ...fields });
const resultOf = async (site, spec, name) => (await site.finish(spec, name)).results[0];
const foldersIn = async (site) => (await site.kubectl("exec", "web-1", "--", "ls", "/tmp")).stdout;

clusterTest(
  "a durable command outlives a cut connection, a shutdown and a crash, runs once, and leaves no folder",
  async ({ frisbee }) => {
    await frisbee.targets();
    const line = `echo >>/shared/ran; cat; ${untilGo}; echo aside >&2; exit 4`;
    await frisbee.call(
      durable(line, { stdin: "it's\n$HOME", exitCodes: [4], expect: [{ stdout: "^it's" }] }),
    );
    await until(() => frisbee.read("ran"));
    expect(await foldersIn(frisbee)).toMatch(/^muster-call-/);
    for (const exec of frisbee.proxy.execs) exec.cut();
    frisbee.operator.child.kill("SIGTERM");
    await frisbee.operator.done;
    await frisbee.startOperator();
    await frisbee.killOperator();
    frisbee.write("go");
    await frisbee.startOperator();
    expect(await frisbee.outcome()).toMatchObject({
      phase: "Success",
      results: [{ exitCode: 4, stdout: "it's\n$HOME", stderr: "aside\n" }],
    });
    expect(frisbee.read("ran")).toBe("\n");
    await until(async () => (await foldersIn(frisbee)) === "");
  },
);

clusterTest("a durable job's retries and its timeout hold across operators", async ({ frisbee }) => {
  await frisbee.targets();
  const line = `echo >>/shared/ran; n=$(wc -l </shared/ran); [ $n != 2 ] || { ${untilGo}; }; echo try $n; exit 1`;
  await frisbee.call(durable(line, { retries: 2 }));
  await frisbee.call(durable("touch /shared/slow; trap '' TERM; sleep 998", { timeout: "5s" }), "slow");
  await until(() => frisbee.read("ran").length === 2 && frisbee.has("slow"));
  await frisbee.killOperator();
  await until(async () => !(await frisbee.processes()).includes("sleep 998"));
  frisbee.write("go");
  await frisbee.startOperator();
  expect((await frisbee.outcome()).results).toMatchObject([
    { attempts: 3, stdout: "try 3\n", message: "exited with 1, in the last of 3 tries" },
  ]);
  expect(frisbee.read("ran")).toHaveLength(3);
  expect((await frisbee.outcome("slow")).results[0].message).toBe(
    "timed out after 5s; its process group was ended",
  );

  await frisbee.call(durable("sleep 997"), "deleted");
  await frisbee.waitForProcess("sleep 997");
  await frisbee.delete(calls, "deleted");
  await until(async () => !(await frisbee.processes()).includes("sleep 997"));
});

clusterTest(
  "a restart of the container is an unknown outcome, even where the folder lasts",
  async ({ frisbee }) => {
    await frisbee.targets(1, { command: ["sh", "-c", `${untilGo}; rm /shared/go`] });
    const line = (name) => `echo ${name} >>/shared/ran; sleep 999`;
    await frisbee.call(durable(line("gone"), { retries: 3 }), "gone");
    await frisbee.call(durable(line("kept"), { retries: 3, env: { TMPDIR: "/shared" } }), "kept");
    await until(() => frisbee.lines("ran").length === 2);
    await frisbee.killOperator();
    frisbee.write("go");
    await until(async () => {
      const [{ restartCount, state }] = (await frisbee.get(pods, "web-1")).status.containerStatuses;
      return restartCount === 1 && state.running;
    });
    await frisbee.startOperator();
    expect([
      (await frisbee.outcome("gone")).results[0],
      (await frisbee.outcome("kept")).results[0],
    ]).toMatchObject([
      { reason: "OutcomeUnknown", message: expect.stringContaining("its folder in the container is gone") },
      { reason: "OutcomeUnknown", message: expect.stringContaining("its container restarted") },
    ]);
    expect(frisbee.lines("ran").sort()).toEqual(["gone", "kept"]);
  },
);

clusterTest("durable names a missing shell or folder, and works under BusyBox", async ({ frisbee }) => {
  const busybox = (name, line) => ({
    ...frisbee.podSpec().containers[0],
    name,
    image: images.pause,
    command: ["/bin/busybox", "sh", "-c", `${line}; exec /bin/busybox sleep inf`],
  });
  const [main] = frisbee.podSpec({ securityContext: { readOnlyRootFilesystem: true } }).containers;
  main.volumeMounts.push({ name: "shared", mountPath: "/dev/shm", readOnly: true });
  const containers = [
    main,
    busybox("bare", "true"),
    busybox("full", "/bin/busybox --install -s /bin; echo >/shared/up"),
  ];
  await frisbee.targets(1, {}, { containers });
  await until(() => frisbee.has("up"));
  const run = (container) =>
    resultOf(frisbee, { selector, container, durable: true, command: ["echo", "hi"] }, container);
  expect(await Promise.all(["main", "bare", "full"].map(run))).toMatchObject([
    { reason: "NotRun", message: expect.stringContaining("a writable folder") },
    { reason: "NotRun", message: "did not start: durable needs sh, which the container lacks" },
    { phase: "Success", stdout: "hi\n" },
  ]);
});

clusterTest(
  "run shows all the output as it comes, of its own commands and of durable ones",
  async ({ bareFrisbee: site }) => {
    await site.targets();
    const show = async (name, fields) => {
      const line = `echo first; until [ -e /shared/${name} ]; do sleep 0.1; done; seq 100000`;
      const { output, done } = site.startMuster(
        "run",
        ["-"],
        JSON.stringify(frisbeeManifest("Call", name, onWeb(line, fields))),
      );
      await until(() => output.stderr.includes("web-1| first\n"));
      site.write(name);
      const { code, stdout, stderr } = await done;
      expect([code, stdout]).toEqual([0, expect.stringMatching(/^JOB .*\n.*earlier output is not kept/)]);
      expect(stderr.match(/(?<=^web-1\| ).*\n/gm).join("") === `first\n${numbers(1, 100_000)}`).toBe(true);
    };
    await show("own");
    await site.startOperator();
    await show("durable", { durable: true });
  },
);
