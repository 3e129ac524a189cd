import { describe, expect } from "vitest";
import { runtimes } from "../support/fixtures.ts";
import { quiet } from "../support/specs.ts";

/** The variables that the guide gives to hooks, and some that a script of Muster's might use. */
const names =
  "command hosts mainHost cfg curvepath software workdir configroot viewbase fluxuser size status file".split(
    " ",
  );

describe.concurrent.each(runtimes)("under %s", (_, spec, test) => {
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

  test("the entrypoint's own variables and arguments never reach the work", async ({ site }) => {
    const environment = Object.fromEntries(names.map((name) => [name, "mine"]));
    const script = `echo ${names.map((name) => `\\$${name}`).join(" ")} $2 $@`;
    expect((await site.complete(spec({ commands: { script }, environment }, quiet))).log).toBe(
      `${names.map(() => "mine").join(" ")}\n`,
    );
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

  test("every pod runs its hooks, its task and post, whatever the hooks do to their shell", async ({
    site,
  }) => {
    const commands = {
      init: "set -f; IFS=,; trap '' TERM; cat() { false; }; export -f cat; seen=init",
      pre: "cd /shared; export FROM_PRE=yes",
      script: "echo \\$FROM_PRE >>task-\\$(hostname)",
      post: 'echo "$seen $IFS" * >>"post-$HOSTNAME"',
    };
    const result = await site.complete(spec({ commands, volumes: site.volumes }, { size: 2 }));
    expect(result).toMatchObject({ phase: "Succeeded", exitCode: 0, attempts: 1 });
    for (const host of ["c-0", "c-1"])
      expect([site.read(`task-${host}`), site.read(`post-${host}`)]).toEqual(["yes\n", "init , *\n"]);
  });

  test("what BASH_ENV exports reaches a task that is no shell", async ({ site }) => {
    const commands = { init: "echo 'export SITE=loaded' >/tmp/site; export BASH_ENV=/tmp/site" };
    expect((await site.complete(spec({ command: "printenv SITE", commands }, quiet))).log).toBe("loaded\n");
  });

  test("a task that fails in a worker fails the work, with its exit code", async ({ site }) => {
    const commands = { script: "[ \\$(hostname) = c-0 ] || exit 3" };
    expect(await site.complete(spec({ commands }, { size: 2 }))).toMatchObject({
      reason: "WorkloadFailed",
      exitCode: 3,
    });
  });
});
