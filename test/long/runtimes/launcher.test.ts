import { describe, expect } from "vitest";
import { clusterTest } from "../../support/fixtures.ts";
import { evict } from "../../support/outcomes.ts";
import { running } from "../../support/script.ts";
import { mpich, openmpi, quiet } from "../../support/specs.ts";
import { until } from "../../support/until.ts";

describe.concurrent.each([
  ["MPICH", mpich, "-genv CHOSEN"],
  ["Open MPI", openmpi, "-x CHOSEN="],
])("under %s", (name, spec, setVariable) => {
  const launching = (site, script) => ({ ...running(site, script), launcher: true });

  clusterTest("an mpirun in the command is refused, unless the command is a launcher", async ({ site }) => {
    expect(
      await site.complete(spec({ command: "mpirun -n 2 mpi-hello" }, { size: 1, tasks: 2 })),
    ).toMatchObject({
      reason: "StartFailed",
      message: expect.stringContaining("set launcher: true"),
    });
  });

  clusterTest("a launcher script runs once, and each bare mpiexec in it spans the pods", async ({ site }) => {
    const main = launching(site, "hostname; mpiexec mpi-hello | sort; mpiexec -n 3 hostname | sort; exit 4");
    const { log, exitCode } = await site.complete(spec(main, { size: 2, tasks: 4, ...quiet }));
    const hello = [0, 1, 2, 3].map((task) => `rank ${task}/4 on c-${task >> 1} sum 6`);
    const lines = log.trim().split("\n");
    expect([exitCode, lines]).toEqual([4, ["c-0", ...hello, "c-0", "c-0", "c-1"]]);
  });

  clusterTest(
    "its tasks get one signal and their time when a worker is evicted, and it runs again",
    async ({ site }) => {
      const task = `[ $MUSTER_ATTEMPT = 1 ] || exit 0
      trap 'hostname >>signals; end=$((SECONDS + 4))' TERM; hostname >>started
      until [ "$end" ] && [ $SECONDS -ge $end ]; do sleep 0.2; done; hostname >>saved`;
      const main = launching(site, `mpiexec ${running(site, task, "task").command}`);
      await site.create(spec(main, { size: 2 }));
      await until(() => site.lines("started").length === 2);
      await evict(await site.pod(1));
      expect(await site.ended()).toMatchObject({ phase: "Succeeded", attempts: 2 });
      for (const marks of ["signals", "saved"]) expect(site.lines(marks).sort()).toEqual(["c-0", "c-1"]);
    },
  );

  clusterTest(
    "launcherFlags reach the launcher, and one that it refuses fails the work once",
    async ({ site }) => {
      const launcherFlags = `${setVariable}${name === "MPICH" ? " " : ""}"$WORD b"`;
      const main = { command: "printenv CHOSEN", commands: { init: "WORD=a" } };
      await site.create(spec(main, { size: 2, launcherFlags: "--no-such-flag" }), "bad");
      expect((await site.complete(spec(main, { size: 2, launcherFlags, ...quiet }))).log).toBe("a b\na b\n");
      expect(await site.ended("bad")).toMatchObject({ phase: "Failed", attempts: 1 });
      expect(await site.log(0, "bad")).toContain("no-such-flag");
    },
  );
});
