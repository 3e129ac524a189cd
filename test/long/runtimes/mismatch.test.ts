import { expect } from "vitest";
import { borrowMpi } from "../../support/borrowed-mpi.ts";
import { clusterTest, fluxTest } from "../../support/fixtures.ts";
import { flux, images, mpich, openmpi } from "../../support/specs.ts";

const withOpenMpi5 = { size: 1, tasks: 2, podTemplate: borrowMpi(images.openmpi, "/opt/conda") };

async function expectRefusal(site, spec, message) {
  const result = await site.complete(spec);
  expect(result).toMatchObject({
    reason: "StartFailed",
    attempts: 0,
    message: expect.stringMatching(message),
  });
  expect(result.log).not.toContain("rank 0/1");
}

fluxTest("Open MPI 5 under a Flux without flux-pmix fails before it computes", async ({ site }) => {
  const spec = flux({ command: "/opt/conda/bin/other-hello" }, withOpenMpi5);
  await expectRefusal(site, spec, /linked to Open MPI 5.*lacks flux-pmix.*runtime: openmpi/);
});

fluxTest("one that shows only as it runs under Flux is noticed amid much other output", async ({ site }) => {
  const script = "x=other; { /opt/conda/bin/\\$x-hello; seq 2000; } &>/tmp/\\$\\$; cat /tmp/\\$\\$ >&2";
  expect(await site.complete(flux({ commands: { script } }, withOpenMpi5))).toMatchObject({
    phase: "Failed",
    message: expect.stringContaining("each task ran alone; set runtime: openmpi"),
  });
});

clusterTest(
  "Open MPI under MPICH's launcher fails before it computes, also within a script",
  async ({ site }) => {
    const script = "cd /tmp && OMP_NUM_THREADS=1 /opt/conda/bin/other-hello | cat";
    await expectRefusal(
      site,
      mpich({ commands: { script } }, withOpenMpi5),
      /linked to Open MPI 5.*runtime: openmpi/,
    );
  },
);

clusterTest("one that shows only as it runs is no success either", async ({ site }) => {
  const script = "program=/opt/conda/bin/other-hello; \\$program";
  expect(await site.complete(mpich({ commands: { script } }, withOpenMpi5))).toMatchObject({
    phase: "Failed",
    attempts: 1,
    message: expect.stringContaining("each task ran alone; set runtime: openmpi"),
  });
});

clusterTest("MPICH under Open MPI's launcher fails before it computes", async ({ site }) => {
  const more = { size: 1, tasks: 2, podTemplate: borrowMpi(images.mpi, "/opt/mpich") };
  await expectRefusal(
    site,
    openmpi({ command: "/opt/mpich/bin/other-hello" }, more),
    /linked to MPICH.*runtime: mpich/,
  );
});

clusterTest("an image with another mpirun than Open MPI's fails the start", async ({ site }) => {
  await expectRefusal(
    site,
    openmpi({ image: images.mpi, command: "true" }),
    /is not Open MPI's.*runtime: mpich/,
  );
});

clusterTest("MPICH that shows only as it runs under Open MPI's launcher is no success", async ({ site }) => {
  const more = { size: 1, tasks: 2, podTemplate: borrowMpi(images.mpi, "/opt/mpich") };
  const script = "program=/opt/mpich/bin/other-hello; \\$program";
  expect(await site.complete(openmpi({ commands: { script } }, more))).toMatchObject({
    phase: "Failed",
    message: expect.stringContaining("set runtime: mpich"),
  });
});
