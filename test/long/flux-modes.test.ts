import { describe, expect } from "vitest";
import { fluxTest } from "../support/fixtures.ts";
import { flux, quiet } from "../support/specs.ts";
import { until } from "../support/until.ts";

describe("Flux's modes", () => {
  fluxTest("a quoted program keeps its parentheses", async ({ site }) => {
    expect((await site.complete(flux({ command: 'python3 -c "print(1)"' }, quiet))).log).toBe("1\n");
  });

  fluxTest(
    "a hook may supply the command, and one that expands to nothing is no idle cluster",
    async ({ site }) => {
      await site.create(flux({ command: "$UNSET" }), "empty");
      expect((await site.complete(flux({ commands: { pre: 'command="echo ran"' } }, quiet))).log).toBe(
        "ran\n",
      );
      expect((await site.ended("empty")).message).toBe("rank 0: command is empty once it is expanded");
    },
  );

  fluxTest("a launcher runs once and submits its own jobs", async ({ site }) => {
    const main = { launcher: true, commands: { script: "echo once; flux run -N2 hostname | sort" } };
    expect((await site.complete(flux(main, { size: 2, ...quiet }))).log).toBe("once\nc-0\nc-1\n");
  });

  fluxTest("top shows the tasks of a launcher's own job, with one that has ended", async ({ site }) => {
    const rawScript = "flux run -N2 sh -c '[ $FLUX_TASK_RANK = 0 ] || sleep 600'";
    await site.create(flux({ launcher: true, commands: { rawScript } }, { size: 2 }));
    await site.reaches({ phase: "Running" });
    const rows = /^ +\S+ +0 +c-0-\w+ +ended with 0 .*\n\* \S+ +1 +c-1-\w+ +sleep +sleeping/m;
    await until(async () => rows.test((await site.muster("top", "c")).stdout), 60);
  });

  fluxTest("batch submits each line, and fails if one of them does", async ({ site }) => {
    const main = { batch: true, logs: "/shared", workingDir: "/shared", volumes: site.volumes };
    const good = await site.complete(flux({ ...main, command: 'echo "a   b"\n\necho $HOSTNAME\n' }));
    expect([good.phase, site.read("job-0.out"), site.read("job-2.out")]).toEqual([
      "Succeeded",
      "a   b\n",
      "c-0\n",
    ]);
    expect(site.read("flux-job.batch")).toContain("flux submit --flags waitable");
    const bad = await site.complete(flux({ ...main, command: "bash -c 'exit 7'\ntrue" }), "bad");
    expect(bad).toMatchObject({ phase: "Failed", exitCode: 7 });
    expect(bad.log).toContain("the batch job failed");
    const large = await site.complete(flux({ ...main, command: "true\n-n9999 hostname" }), "large");
    expect([large.phase, large.log]).toEqual([
      "Failed",
      expect.stringMatching(/\(hostname\) was ended by Flux: .*unsatisfiable/),
    ]);
  });

  fluxTest("batchRaw is the batch script itself", async ({ site }) => {
    const main = {
      batch: true,
      batchRaw: true,
      command: "n=2\nflux run -N\\$n hostname | sort >/shared/out",
      volumes: site.volumes,
    };
    expect((await site.complete(flux(main, { size: 2 }))).phase).toBe("Succeeded");
    expect(site.read("out")).toBe("c-0\nc-1\n");
  });

  fluxTest("an interactive cluster outlives its jobs, and ends on flux shutdown", async ({ site }) => {
    const main = { commands: { post: "echo $HOSTNAME >>/shared/post" }, volumes: site.volumes };
    expect((await site.run(flux(main, { size: 2, interactive: true }))).code).toBe(0);
    await site.shell("flux submit -N2 sleep 600 && flux cancel --all && flux queue idle");
    expect(await site.shell("flux run -N2 hostname | sort")).toBe("c-0\nc-1");
    expect(await site.status()).toMatchObject({ phase: "Running", ready: 2 });
    await site.shell("flux shutdown --background");
    expect(await site.ended()).toMatchObject({ phase: "Succeeded", message: "the instance was shut down" });
    expect(site.lines("post")).toEqual(["c-1", "c-0"]);
  });

  fluxTest("options, the submit command and debug reach the submit", async ({ site }) => {
    const settings = {
      flux: { optionFlags: "--env=A='b c'", submitCommand: "flux submit --job-name=mine" },
      logging: { debug: true },
    };
    const main = { commands: { script: "echo A=\\$A; flux jobs -no {name}", post: 'echo "flags=$flags"' } };
    const { log } = await site.complete(flux(main, { size: 2, tasks: 1, ...settings }));
    // Flux's own debug lines can come between the task's.
    expect(log).toMatch(/^A=b c$.*^mine$/ms);
    expect(log).toContain("flags=-n1 --env=A='b c' -vvv\n");
  });

  fluxTest("a request that can never be met fails, with Flux's reason", async ({ site }) => {
    const result = await site.complete(flux({ command: "true" }, { tasks: 100_000 }));
    expect(result).toMatchObject({
      reason: "WorkloadFailed",
      message: expect.stringMatching(/unsatisfiable/i),
    });
  });

  fluxTest("a launcher may be a function that a hook has exported", async ({ site }) => {
    const commands = { pre: "mine() { flux run echo $1; }; export -f mine" };
    expect((await site.complete(flux({ launcher: true, command: "mine ran", commands }, quiet))).log).toBe(
      "ran\n",
    );
  });
});
