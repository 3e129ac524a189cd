import { expect } from "vitest";
import { clusterTest } from "../../support/fixtures.ts";
import { images } from "../../support/specs.ts";

/** Muster cannot see this program before it runs, as it cannot see a library that Python loads. Only a worker runs it. */
const hidden = (line) => ["sh", "-c", `[ $MUSTER_TASK = 0 ] || $0`, line];

clusterTest("with no --runtime, a program that is linked to an MPI does not run", async ({ bare: site }) => {
  const { code, stdout, stderr } = await site.submit("-N 2", "mpi-hello").done;
  expect([code, stdout, stderr]).toEqual([1, "", expect.stringMatching(/linked to MPICH.*--runtime mpich/)]);
  const copies = await site.submit("-N 2 --replace --runtime plain", "mpi-hello").done;
  expect([copies.code, copies.stdout.match(/rank 0\/1/g).length]).toEqual([0, 2]);
});

clusterTest.for([
  ["mpich", images.mpi],
  ["openmpi", images.openmpi],
])(
  "with no --runtime, a call of MPI_Init names %s, unless it has a launcher",
  async ([runtime, image], { bare }) => {
    const asRoot =
      "-e OMPI_ALLOW_RUN_AS_ROOT=1 -e OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 -e OMPI_MCA_plm_ssh_agent=false";
    const flags = `-N 2 --replace --image ${image} ${asRoot}`;
    expect(await bare.submit(flags, ...hidden("mpi-hello")).done).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(`pod c-1.* called .*MPI_Init.*--runtime ${runtime} .*--runtime plain`),
    });
    expect(await bare.submit(flags, ...hidden("mpiexec -n 1 mpi-hello")).done).toMatchObject({
      code: 0,
      stdout: "rank 0/1 on c-1 sum 0\n",
    });
  },
);
