import { describe, expect } from "vitest";
import { clusterTest, fluxTest, runtimes } from "../../support/fixtures.ts";
import { running } from "../../support/script.ts";
import { flux, mpich, openmpi, plain, quiet, untilGo } from "../../support/specs.ts";
import { until } from "../../support/until.ts";

/** What a user's variables, limits and habits do to the agent: nothing. */

describe.concurrent.each(runtimes)("under %s", (name, spec, test) => {
  test("the user's shell options and missing locale are the program's alone", async ({ site }) => {
    const environment = { SHELLOPTS: "errexit:nounset", LC_ALL: "xx_XX.UTF-8" };
    const args = ["/usr/bin/printenv", "SHELLOPTS", "LC_ALL"];
    const { code, stdout } = await site.run(spec({ args, environment }, { size: 2, ...quiet }));
    expect([code, stdout]).toEqual([0, "errexit:nounset\nxx_XX.UTF-8\n".repeat(2)]);
  });

  test("a task that asks for a terminal fails at once, as in a bare pod", async ({ site }) => {
    const result = await site.complete(spec(running(site, "stty -echo </dev/tty"), { size: 2 }));
    expect(result).toMatchObject({ reason: "WorkloadFailed", attempts: 1 });
    expect(result.log).toContain("/dev/tty: No such device or address");
  });

  test("the work ends with its tasks, although they leave a process behind", async ({ site }) => {
    const script = "{ sleep 25; echo late >>alive; sleep 9999; } & echo done";
    const result = await site.complete(spec(running(site, script), { size: 2, ...quiet }));
    expect([result.phase, result.log, site.has("alive")]).toEqual(["Succeeded", "done\ndone\n", false]);
  });

  test("the user's variables keep their values, although hooks have variables of those names", async ({
    site,
  }) => {
    const environment = { STATE_DIR: "/mine", workdir: "/data", hosts: "a", command: "b", software: "c" };
    const main = { args: ["printenv", ...Object.keys(environment)], environment, commands: { pre: "true" } };
    expect((await site.complete(spec(main, quiet))).log).toBe(`${Object.values(environment).join("\n")}\n`);
  });

  test("no task runs in another folder than the one that the lead's hook chose", async ({ site }) => {
    const commands = { brokerPre: "mkdir /tmp/only-here; cd /tmp/only-here" };
    const main = { args: ["sh", "-c", "pwd >>/shared/folders"], commands, volumes: site.volumes };
    const result = await site.complete(spec(main, { size: 2 }));
    expect(result).toMatchObject({ phase: "Failed", attempts: 1 });
    expect(result.message).toContain("/tmp/only-here");
    expect(site.lines("folders").filter((folder) => folder !== "/tmp/only-here")).toEqual([]);
  });

  // Flux runs its own start-up scripts with bash, where the image's sh is bash.
  if (name !== "Flux")
    test("only the user's own shells run BASH_ENV", async ({ site }) => {
      site.write("env.sh", "hostname >>/shared/sourced");
      const script = "hostname >>/shared/started; sleep 12; bash -c :";
      const main = { args: ["sh", "-c", script], environment: { BASH_ENV: "/shared/env.sh" } };
      const result = await site.complete(spec({ ...main, volumes: site.volumes }, { size: 2 }));
      expect([result.phase, site.lines("sourced").sort()]).toEqual(["Succeeded", ["c-0", "c-1"]]);
    });
});

clusterTest("a PATH with nothing of the system's does not stop the work", async ({ bare }) => {
  const { code, stdout } = await bare.submit("-N 2 --env PATH=/opt/app/bin", "/bin/echo", "hi").done;
  expect([code, stdout]).toEqual([0, "hi\nhi\n"]);
});

clusterTest("with no --runtime, each task does not get to run an mpiexec of its own", async ({ bare }) => {
  const { code, stdout, stderr } = await bare.submit("-N 2", "mpiexec", "mpi-hello").done;
  expect([code, stdout, stderr]).toEqual([1, "", expect.stringContaining("give --launcher and --runtime")]);
});

fluxTest("a launcher's job does not run in another folder than the launcher's", async ({ site }) => {
  const script = "mkdir /tmp/run; cd /tmp/run; flux run -N 2 sh -c 'pwd >>/shared/seen'";
  const result = await site.complete(flux({ ...running(site, script), launcher: true }, { size: 2 }));
  expect([result.phase, result.log]).toEqual([
    "Failed",
    expect.stringContaining("/tmp/run does not exist in pod c-1"),
  ]);
  expect(site.lines("seen")).not.toContain("/tmp");
});

clusterTest("100 tasks fit in a pod of 128 MiB", async ({ site }) => {
  const main = { args: ["sleep", "5"], resources: { limits: { memory: "128Mi" } } };
  expect(await site.complete(plain(main, { tasks: 100 }))).toMatchObject({ phase: "Succeeded" });
});

clusterTest("64 tasks fit under a limit of 200 processes", async ({ site }) => {
  // The limit counts all of a user's processes on the node, so no other test has this user.
  const main = {
    args: ["sleep", "5"],
    commands: { init: "ulimit -u 200" },
    securityContext: { runAsUser: 4399 },
  };
  expect(await site.complete(plain(main, { tasks: 64 }))).toMatchObject({ phase: "Succeeded" });
});

describe.concurrent.each([
  ["MPICH", mpich],
  ["Open MPI", openmpi],
])("under %s", (_, spec) => {
  clusterTest(
    "a launcher script's export reaches every task, which keeps its own pod's values",
    async ({ site }) => {
      const script = `export CHOSEN=yes; mpirun sh -c 'echo $CHOSEN $HOSTNAME $MUSTER_POD >>seen'`;
      const result = await site.complete(spec({ ...running(site, script), launcher: true }, { size: 2 }));
      expect([result.phase, site.lines("seen").sort()]).toEqual(["Succeeded", ["yes c-0 0", "yes c-1 1"]]);
    },
  );

  clusterTest("and so do its limits, its umask and a folder that it has made", async ({ site }) => {
    const script = `mkdir /tmp/run; cd /tmp/run; ulimit -s 4321; umask 077
      mpirun bash -c 'echo $(pwd -P) $(ulimit -s) $(umask) >>/shared/seen'`;
    const result = await site.complete(spec({ ...running(site, script), launcher: true }, { size: 2 }));
    expect([result.phase, site.lines("seen")]).toEqual(["Succeeded", Array(2).fill("/tmp/run 4321 0077")]);
  });

  clusterTest("an mpirun in muster shell spans the pods", async ({ site }) => {
    await site.create(spec(running(site, `hostname >>started; ${untilGo}`), { size: 2 }));
    await until(() => site.lines("started").length === 2);
    const { code, stdout } = await site.muster("shell", "c", "--", "mpirun", "hostname");
    expect([code, stdout.trim().split("\n").sort()]).toEqual([0, ["c-0", "c-1"]]);
    site.write("go");
    expect(await site.ended()).toMatchObject({ phase: "Succeeded", attempts: 1 });
  });
});
