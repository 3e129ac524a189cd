import { describe, expect } from "vitest";
import { scriptsOf } from "../../src/kinds/minicluster/pod/scripts.ts";
import { runtimes as allRuntimes } from "../../src/kinds/minicluster/runtimes/index.ts";
import { namespaces } from "../../src/kube/resources.ts";
import { allWays, runtimes } from "../support/fixtures.ts";
import { client } from "../support/site.ts";
import { quiet, restricted } from "../support/specs.ts";

const hello = [0, 1, 2, 3].map((rank) => `rank ${rank}/4 on c-${rank} sum 6`);

const documented = /^(command|hosts|cfg|curvepath|software|workdir|configroot|view.*|flux.*|muster.*)$/;

/** The plain names that any runtime's scripts assign or declare, other than those that the guide gives to hooks. */
function ownVariables() {
  const text = Object.values(allRuntimes)
    .flatMap((runtime) => Object.values(scriptsOf(runtime).files))
    .join("\n");
  const declared = [...text.matchAll(/^local (.*)/gm)].flatMap(([, line]) => line.split(" "));
  const assigned = text.match(/(?<=^|\s)[a-z]+(?==)/gm);
  const names = [...declared, ...assigned].flatMap((word) => word.match(/^[a-z]+(?==|$)/) ?? []);
  return [...new Set(names)].filter((name) => !documented.test(name));
}

describe.each(allWays)("under %s", (_, spec, test) => {
  test("mpi-hello on four pods gives four ranks on four hosts", async ({ bare }) => {
    const { code, stdout } = await bare.run(spec({ command: "mpi-hello" }, { size: 4, tasks: 4, ...quiet }));
    expect(stdout.trim().split("\n").sort()).toEqual(hello);
    expect(code).toBe(0);
    expect(await bare.status()).toMatchObject({ phase: "Succeeded", exitCode: 0, attempts: 1 });
  });

  test("MPI runs as non-root under the restricted Pod Security level", async ({ site }) => {
    const labels = { "pod-security.kubernetes.io/enforce": "restricted" };
    await client.patch(namespaces, { name: site.namespace }, { metadata: { labels } });
    const main = { commands: { script: "id -u; mpi-hello" }, securityContext: restricted };
    const { log, phase } = await site.complete(spec(main, { size: 2, ...quiet }));
    expect(log.trim().split("\n").sort()).toEqual([
      "4321",
      "4321",
      "rank 0/2 on c-0 sum 1",
      "rank 1/2 on c-1 sum 1",
    ]);
    expect(phase).toBe("Succeeded");
  });
});

describe.each(runtimes)("under %s", (_, spec, test) => {
  test("the work's exit code is final, post runs, and the log stays", async ({ site }) => {
    const commands = { post: 'echo "post $? on $HOSTNAME"', brokerPre: "echo lead >>/shared/runs" };
    const result = await site.complete(
      spec({ command: 'bash -c "exit 3"', commands, volumes: site.volumes }, { size: 2 }),
    );
    expect(result).toMatchObject({ phase: "Failed", reason: "WorkloadFailed", exitCode: 3, attempts: 1 });
    expect(result.log).toContain("post 3 on c-0\n");
    expect(result.log).toMatch(/^1: post \d+ on c-1$/m);
    expect((await site.jobCondition("Failed")).reason).toBe("PodFailurePolicy");
    expect(site.lines("runs")).toEqual(["lead"]);
  });

  test("the work's own 75 or 137 is not taken for a lost pod", async ({ site }) => {
    for (const code of [75, 137]) await site.create(spec({ command: `bash -c "exit ${code}"` }), `c${code}`);
    for (const code of [75, 137]) {
      expect(await site.ended(`c${code}`)).toMatchObject({
        reason: "WorkloadFailed",
        exitCode: code,
        attempts: 1,
      });
    }
  });

  test("quotes group words, and a script may hold any line", async ({ site }) => {
    await site.create(spec({ command: 'echo "hello   world"' }, quiet), "quoted");
    await site.create(spec({ commands: { script: "cat <<EOF\none\nEOF\necho two" } }, quiet), "script");
    await Promise.all([site.ended("quoted"), site.ended("script")]);
    expect(await site.log(0, "quoted")).toBe("hello   world\n");
    expect(await site.log(0, "script")).toBe("one\ntwo\n");
  });

  test("a command substitution runs once, on the lead", async ({ site }) => {
    const main = {
      command: "echo $(hostname | tee -a /shared/expanded) $WHO",
      commands: { init: "WHO=me" },
      volumes: site.volumes,
    };
    expect((await site.complete(spec(main, { size: 2, ...quiet }))).log).toBe("c-0 me\nc-0 me\n");
    expect(site.lines("expanded")).toEqual(["c-0"]);
  });

  test("the entrypoint's own variables and arguments never reach the work", async ({ site }) => {
    const names = ownVariables();
    expect(names).toEqual(expect.arrayContaining(["size", "status", "file"]));
    const environment = Object.fromEntries(names.map((name) => [name, "mine"]));
    const script = `echo ${names.map((name) => `\\$${name}`).join(" ")} $2 $@`;
    expect((await site.complete(spec({ commands: { script }, environment }, quiet))).log).toBe(
      `${names.map(() => "mine").join(" ")}\n`,
    );
  });

  test("hooks run in order, in one shell", async ({ site }) => {
    const note = (step) => `seen+=" ${step}"`;
    const commands = {
      init: "seen=init",
      pre: `${note("pre")}; cd /shared; export FROM_PRE=yes`,
      brokerPre: `${note("brokerPre")}; command="$command changed"`,
      workerPre: note("workerPre"),
      post: 'echo "$seen post" >"order-$JOB_COMPLETION_INDEX"',
      prefix: "env PREFIXED=too",
      script: "echo \\$FROM_PRE \\$PREFIXED \\$PWD \\$1",
    };
    const { log } = await site.complete(spec({ commands, volumes: site.volumes }, { size: 2, ...quiet }));
    expect(log).toBe("yes too /shared changed\n".repeat(2));
    expect(site.read("order-0")).toBe("init pre brokerPre post\n");
    expect(site.read("order-1")).toBe("init pre workerPre post\n");
  });

  test("retries reruns failed work, and status counts the attempts", async ({ site }) => {
    const script =
      "echo >>/shared/runs-\\$(hostname); [ \\$(wc -l </shared/runs-\\$(hostname)) -ge 3 ] || exit 9";
    const result = await site.complete(
      spec({ commands: { script }, volumes: site.volumes }, { size: 1, retries: 5 }),
    );
    expect(result).toMatchObject({ phase: "Succeeded", attempts: 3 });
    expect(await site.complete(spec({ command: "false" }, { size: 2, retries: 1 }), "spent")).toMatchObject({
      exitCode: 1,
      attempts: 2,
    });
  });

  test("a hook that fails is named, with its rank", async ({ site }) => {
    const strict = { size: 2, logging: { strict: true } };
    const { code, stderr } = await site.run(
      spec({ command: "true", commands: { workerPre: "echo no licence; false; echo on" } }, strict),
    );
    expect(await site.status()).toMatchObject({
      reason: "HookFailed",
      message: "rank 1: the workerPre hook exited with 1",
      attempts: 0,
    });
    expect(stderr).toContain("The log of rank 1 ends:\nno licence\n");
    expect(code).toBe(1);
  });

  test("a hook that exits early, is malformed, or fails after the work is no success", async ({ site }) => {
    const hooks = {
      early: { pre: "exit 0" },
      malformed: { init: "if true" },
      late: { post: '[ "$HOSTNAME" = late-0 ] || exit 4' },
    };
    for (const [name, commands] of Object.entries(hooks))
      await site.create(spec({ command: "true", commands }, { size: name === "late" ? 2 : 1 }), name);
    expect((await site.ended("early")).message).toBe(
      "rank 0: the pre hook ended the entrypoint before the work ran",
    );
    expect((await site.ended("malformed")).message).toBe("rank 0: the init hook exited with 2");
    expect(await site.ended("late")).toMatchObject({
      phase: "Failed",
      message: "rank 0: the post hook of rank 1 exited with 4",
    });
  });

  test("strict lets post run, quiet silences whole hooks, and timing is built in", async ({ site }) => {
    const commands = {
      pre: "echo one\necho two >&2\n[ -e /nowhere ] && echo three\nran=pre\n",
      post: "echo post after $ran",
    };
    const logging = { strict: true, quiet: true, timed: true };
    const { log, exitCode } = await site.complete(
      spec({ command: 'bash -c "exit 5"', commands }, { logging }),
    );
    expect(log).not.toMatch(/one|two/);
    expect(log).toMatch(
      /^FLUXTIME fluxsubmit wall time 0:\d\d\.\d\d\nFLUXTIME fluxstart wall time \d:\d\d\.\d\d\npost after pre\n$/m,
    );
    expect(exitCode).toBe(5);
  });

  test("a hook's shell options, IFS, traps and functions have no effect on the launcher", async ({
    site,
  }) => {
    const init =
      "set -f; IFS=,; trap '' TERM; trap 'exit 9' ERR; cat() { false; }; sort() { false; }; export -f cat sort";
    const commands = { init, post: 'echo "post $IFS" *' };
    const { log, phase } = await site.complete(
      spec({ command: "mpi-hello", commands }, { size: 2, ...quiet }),
    );
    expect([phase, log.trim().split("\n").sort()]).toEqual([
      "Succeeded",
      ["1: post , *", "post , *", "rank 0/2 on c-0 sum 1", "rank 1/2 on c-1 sum 1"],
    ]);
  });
});
