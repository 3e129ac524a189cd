import { describe, expect } from "vitest";
import { readTree, writeTree } from "../../support/desk.ts";
import { clusterTest, fluxTest } from "../../support/fixtures.ts";
import { images } from "../../support/specs.ts";

/** Each of two tasks writes its number, plus one, to a file. The worker's is large, so that it takes a while to arrive. */
const task = `#!/bin/bash
[ $MUSTER_POD = 0 ] || head -c 20000000 /dev/zero >large
echo $((MUSTER_POD + 1)) >part-$MUSTER_POD
[ $MUSTER_POD = 1 ] && [ "$1" = fail ] || exit 0
# The files then take longer to arrive than the other tasks of a failed step get to end.
sharer=$(grep -la 'agent.js.*share.$' /proc/[0-9]*/cmdline | cut -d/ -f3); kill -STOP $sharer || exit 0
[ -z "$PMI_FD" ] || exec {PMI_FD}>&-
set -m; (sleep 5; kill -CONT $sharer) &>/dev/null </dev/null &
exit 3`;

const sum = `sum() { echo "$1" $(($(cat part-* | paste -sd+))); rm part-* large; }`;

// Every runtime is here whatever MUSTER_TEST_RUNTIMES says, since each launcher exits in a way of its own.
describe.concurrent.each([
  ["mpich", images.mpi, clusterTest, "mpiexec", "-n 2"],
  ["openmpi", images.openmpi, clusterTest, "mpirun", "-n 2"],
  ["flux", images.flux, fluxTest, "flux", "run -N 2"],
])("under %s", (runtime, image, test, program, options) => {
  const run = `${program} ${options}`;
  const submit = (site, script, ...flags) => {
    writeTree(site.desk, { "s.sh": script, task });
    const own = ["--name", "c", "--image", image, "--runtime", runtime, "--launcher", "-N", "2"];
    return site.atDesk("submit", ...own, "--upload", "task", "--script", "s.sh", ...flags).done;
  };

  test("the steps of a launcher script share the working directory", async ({ site }) => {
    const ofFlux = `python3 -c 'import subprocess; subprocess.run("${run} bash ../../task".split())'; sum python
      flux submit -N 2 bash ../../task >/dev/null; flux queue drain; sum drained
      mkdir logs; seq 4 | flux bulksubmit -N 1 --wait --output=logs/{} echo {} >/dev/null; echo bulk $(cat logs/*); rm -r logs`;
    const script = `${sum}; mkdir -p out/sub; cd out/sub
      ${run} bash ../../task; sum plain
      $(type -P ${program}) ${options} bash ../../task fail 2>/dev/null || echo failed $(cat part-1); rm -f part-* large
      ${runtime === "flux" ? ofFlux : ""}
      for side in a b; do mkdir $side; (cd $side; ${run} sh -c 'echo ran; bash ../../../task' >log; sum $(cat log | wc -l)) & done; wait
      cd ..; rm -r sub; ${run} sh -c 'echo first | tee result >own-$MUSTER_POD; env | grep ^PORT_GUARD; :'; echo last >result`;
    const { code, stdout, stderr } = await submit(site, script, "--download", "out");
    const more = runtime === "flux" ? ["python 3", "drained 3", "bulk 1 2 3 4"] : [];
    expect([code, stdout.trim().split("\n")], stderr).toEqual([
      0,
      ["plain 3", "failed 2", ...more, "2 3", "2 3"],
    ]);
    expect(readTree(`${site.desk}/out`)).toEqual({
      "own-0": "first\n",
      "own-1": "first\n",
      result: "last\n",
    });
  });

  test("two pods that write one file differently fail the job, and both versions are downloaded", async ({
    site,
  }) => {
    const script = `${run} sh -c '[ $MUSTER_POD = 1 ] || sleep 1; echo $MUSTER_POD >field'; exit 0`;
    const { code, stderr } = await submit(site, script, "--download", "field", "--to", "got");
    expect([code, stderr]).toEqual([
      1,
      expect.stringMatching(/c-0 and c-1 changed field differently.*shared claim/),
    ]);
    expect(readTree(`${site.desk}/got`)).toEqual({ "pod-0/field": "0\n", "pod-1/field": "1\n" });
  });
});
