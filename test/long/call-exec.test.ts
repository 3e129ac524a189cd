import fc from "fast-check";
import { expect } from "vitest";
import { calls } from "../../src/frisbee/call/api/call.ts";
import { virtualObjects } from "../../src/frisbee/call/api/virtual-object.ts";
import { awkwardText } from "../support/awkward-text.ts";
import { clusterTest } from "../support/fixtures.ts";
import { onWeb, selector } from "../support/frisbee-site.ts";
import { images } from "../support/specs.ts";
import { until } from "../support/until.ts";

const resultOf = async (site, spec, name) => (await site.finish(spec, name)).results[0];
const busybox = (line) => ({ image: images.pause, command: ["/bin/busybox", "sh", "-c", line] });

clusterTest("there is no terminal, and mergeStderr gives one stream", async ({ frisbee }) => {
  await frisbee.targets();
  const line = "[ -t 1 ] || echo one; echo two >&2; cat; echo three";
  const apart = onWeb(line, { expect: [{ stdout: "(?m)^one$", stderr: "\\Atwo\\n\\z" }] });
  expect(await resultOf(frisbee, apart, "a")).toMatchObject({ phase: "Success", stdout: "one\nthree\n" });
  expect((await resultOf(frisbee, onWeb(line, { expect: [{ stdout: "two" }] }), "b")).message).toBe(
    'stdout does not match "two", but stderr does; see mergeStderr',
  );
  const merged = onWeb(line, { mergeStderr: true, expect: [{ stdout: "(?i)^ONE\\s[[:alpha:]]+\\nthree" }] });
  expect(await resultOf(frisbee, merged, "c")).toMatchObject({
    phase: "Success",
    stdout: "one\ntwo\nthree\n",
  });
});

clusterTest(
  "arguments arrive as they are, and the shell around them leaves no trace",
  async ({ frisbee }) => {
    await frisbee.targets();
    const words = fc.sample(awkwardText, { seed: 4, numRuns: 40 }).map((word) => word.slice(0, 30));
    const { stdout } = await resultOf(frisbee, { selector, command: ["printf", "%s|", ...words] }, "a");
    expect(stdout).toBe(words.map((word) => `${word}|`).join(""));
    expect(
      await resultOf(frisbee, { selector, command: ["pgrep", "-f", "no-such-server"] }, "b"),
    ).toMatchObject({ exitCode: 1 });
    expect(await resultOf(frisbee, { selector, command: ["exit", "0"] }, "c")).toMatchObject({
      exitCode: 127,
    });
    expect(await frisbee.processes()).toEqual(["sleep inf"]);
    expect((await resultOf(frisbee, onWeb("sleep 777 >/dev/null 2>&1 &"), "d")).phase).toBe("Success");
    expect(await frisbee.processes()).toEqual(["sleep inf", "sleep 777"]);
  },
);

clusterTest("expect sees real output within its bound, and only storage is cut", async ({ frisbee }) => {
  await frisbee.targets();
  const euros = onWeb("echo first; yes € | head -n 20000 | tr -d '\\n'; exit 0", {
    expect: [{ stdout: "^first\\n€{1000}" }],
  });
  expect(await resultOf(frisbee, euros, "a")).toMatchObject({
    phase: "Success",
    truncated: true,
    stdout: "€".repeat(1365),
  });
  const whole = await resultOf(frisbee, onWeb("head -c 4096 /dev/zero | tr '\\0' x"), "b");
  expect([whole.stdout.length, whole.truncated]).toEqual([4096, undefined]);
  const flood = "head -c 200000000 /dev/zero | tr '\\0' x; echo end";
  expect(await resultOf(frisbee, onWeb(flood, { expect: [{ stdout: "xend\\n$" }] }), "c")).toMatchObject({
    phase: "Success",
  });
  const cut = onWeb("printf y; head -c 300000 /dev/zero | tr '\\0' x", { expect: [{ stdout: "^x" }] });
  expect((await resultOf(frisbee, cut, "d")).message).toBe('the last 256 KiB of stdout does not match "^x"');
  expect((await frisbee.get(virtualObjects, "d-1")).status).toMatchObject({
    outcome: { truncated: true },
    data: { stdout: "x".repeat(4096) },
  });
});

clusterTest(
  "a pattern that would backtrack is answered, and a costly one delays no other Call",
  async ({ frisbee }) => {
    await frisbee.targets();
    const letters = "head -c 50000 /dev/zero | tr '\\0' a; printf b";
    expect((await resultOf(frisbee, onWeb(letters, { expect: [{ stdout: "^(a+)+$" }] }), "a")).reason).toBe(
      "OutputMismatch",
    );
    const costly = `(?m)${"[a-z]{1000}".repeat(15)}$^c`;
    await frisbee.call(
      onWeb("head -c 250000 /dev/zero | tr '\\0' a; echo c; touch /shared/done", {
        expect: [{ stdout: costly }],
      }),
    );
    await until(() => frisbee.has("done"));
    expect((await frisbee.finish(onWeb("true"), "b")).phase).toBe("Success");
    expect((await frisbee.get(calls)).status.phase).toBe("Running");
  },
);

for (const [shell, container] of [
  ["dash", {}],
  ["bash", { command: ["bash", "-c", "ln -sf bash /usr/bin/sh; echo >/shared/up; exec sleep inf"] }],
  ["busybox", busybox("/bin/busybox --install -s /bin; echo >/shared/up; exec sleep inf")],
]) {
  clusterTest(
    `a timeout ends the process under ${shell}, even one that ignores SIGTERM`,
    async ({ frisbee }) => {
      await frisbee.targets(1, container);
      if (container.command) await until(() => frisbee.has("up"));
      // The pod records its own processes, since a look from outside could come after the timeout.
      const listProcesses = "head /proc/[0-9]*/cmdline";
      await frisbee.finish(
        onWeb(`while :; do ${listProcesses}; sleep 0.3; done >/shared/before 2>&1 &`),
        "record",
      );
      // SIGKILL follows the timeout by three seconds, and must not coincide with one of the API server's pings.
      // "How a job ends" in docs/call.md says why.
      const timeout = "9s";
      await frisbee.call(onWeb("trap '' TERM; sleep 998; exit 0", { timeout }), "stubborn");
      await frisbee.call(onWeb("echo out; echo err >&2; exit 9"), "plain");
      const timedOut = {
        reason: "TimedOut",
        message: "timed out after 9s; its process group was ended",
      };
      expect(await resultOf(frisbee, { selector, command: ["sleep", "999"], timeout })).toMatchObject(
        timedOut,
      );
      expect((await frisbee.outcome("stubborn")).results[0]).toMatchObject(timedOut);
      expect((await frisbee.outcome("plain")).results[0]).toMatchObject({
        exitCode: 9,
        stdout: "out\n",
        stderr: "err\n",
      });
      await frisbee.finish(onWeb(`${listProcesses} >/shared/after`), "look");
      const [before, after] = ["before", "after"].map((file) => frisbee.read(file).replaceAll("\0", " "));
      expect(before).toMatch(/^sleep 998 /m);
      expect(before).toMatch(/^sleep 999 /m);
      expect(after).toMatch(/^sleep inf /m);
      expect(after).not.toContain("sleep 99");
    },
  );
}

clusterTest(
  "with no shell a command still runs, and a timeout says that it may go on",
  async ({ frisbee }) => {
    await frisbee.targets(1, busybox("exec /bin/busybox sleep inf"));
    expect(await resultOf(frisbee, { selector, command: ["/bin/busybox", "echo", "hi"] }, "a")).toMatchObject(
      { phase: "Success", stdout: "hi\n" },
    );
    const missing = await resultOf(frisbee, { selector, command: ["nothing"] }, "b");
    expect(missing).toMatchObject({
      reason: "NotRun",
      message: expect.stringMatching(/"nothing": executable file not found/),
    });
    await frisbee.call({ selector, command: ["/bin/busybox", "sleep", "999"], timeout: "10s" });
    expect((await frisbee.outcome()).results[0].message).toBe(
      "timed out after 10s; the process may still be running, since the container has no shell to end it with",
    );
  },
);

clusterTest("a cut connection is an unknown outcome, and so is a false Success", async ({ frisbee }) => {
  await frisbee.targets();
  const verdict = Buffer.from('\x03{"metadata":{},"status":"Success"}');
  const faults = {
    cut: (exec) => exec.cut(),
    // What the API server sends when its own stream to the kubelet is cut.
    lie: ({ socket }) => socket.end(Buffer.concat([Buffer.of(0x82, verdict.length), verdict])),
  };
  for (const [name, fault] of Object.entries(faults)) {
    await frisbee.call(onWeb(`echo >>/shared/${name}; sleep 120`), name);
    await until(() => frisbee.read(name));
    frisbee.proxy.execs.forEach(fault);
    expect(await frisbee.outcome(name)).toMatchObject({
      phase: "Failed",
      results: [{ reason: "OutcomeUnknown" }],
    });
    expect(frisbee.read(name)).toBe("\n");
  }
  expect(frisbee.proxy.requests.filter(({ isExec }) => isExec)).toHaveLength(2);
});

clusterTest("a timeout before the exec connects says that nothing ran", async ({ frisbee }) => {
  await frisbee.targets();
  frisbee.proxy.before = ({ isExec }, socket) => isExec && socket.destroy();
  expect(await resultOf(frisbee, onWeb("true", { timeout: "200ms" }))).toMatchObject({
    reason: "TimedOut",
    message: "timed out after 200ms; its command had not started",
  });
});

clusterTest("an exec that never connected is tried again, since nothing ran", async ({ frisbee }) => {
  await frisbee.targets();
  let refusals = 0;
  frisbee.proxy.before = ({ isExec }, socket) => isExec && refusals++ < 2 && socket.destroy();
  expect((await frisbee.finish(onWeb("echo >>/shared/ran"))).phase).toBe("Success");
  expect([refusals, frisbee.read("ran")]).toEqual([3, "\n"]);
});
