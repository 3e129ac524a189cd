import type { Pod } from "../../../agent/pod.ts";
import { lastNameOf, removeTree } from "../../../agent/system/files.ts";
import { host, orNothing } from "../../../agent/system/host.ts";
import { acceptAll } from "../../../agent/system/network.ts";
import { ProcessTable } from "../../../agent/system/process-table.ts";
import { ownPid } from "../../../agent/system/processes.ts";
import { Stream } from "../../../agent/system/stream.ts";
import type { Runner } from "../../../agent/work/runner.ts";
import { textOf } from "../../../protocol/bytes.ts";
import type { Variables } from "../../../protocol/link.ts";

/**
 * A process that calls MPI_Init with no launcher of its own MPI forms a world of one, and may well succeed. A detector
 * gives the tasks variables that make the library tell the agent of that call, however late the library was loaded.
 */
export interface LoneMpiDetector {
  /** The variables for the tasks of every pod. The lead asks for them. */
  variables(pod: Pod): Variables;
  /** Makes the attempt fail with this message if a process in this pod forms a world of one. */
  watch(runner: Runner, message: string): void;
}

/**
 * MPICH looks for its launcher at `PMI_PORT`, unless a launcher has given it `PMI_FD`. It gets no answer here, so it
 * stays in MPI_Init until it is stopped.
 */
export const loneMpich: LoneMpiDetector = {
  variables: (pod) => ({ PMI_PORT: `127.0.0.1:${pod.settings.runtimePort}` }),
  watch(runner, message) {
    // Where two of the job's pods are on one node's network, the first has the port, and answers for both.
    const listener = orNothing(() => host.listen("127.0.0.1", runner.pod.settings.runtimePort));
    const serve = async (stream: Stream): Promise<void> => {
      for (let bytes; (bytes = await stream.read()); )
        if (textOf(bytes).includes("cmd=")) runner.tell({ type: "refused", message });
      stream.close();
    };
    if (listener !== undefined) void acceptAll(listener, (stream) => void serve(stream));
  },
};

function parametersPath({ stateFolder }: Pod): string {
  return `${stateFolder}/open-mpi-parameters`;
}

/** Open MPI 5 writes the same under `mpirun -n 1` as with no launcher, and its `mpirun` outlives the task. */
function isOpenMpiLauncherRunning(): boolean {
  return new ProcessTable()
    .trees([ownPid])
    .some((pid) =>
      /^(orterun|prterun|prted?)$/.test(lastNameOf(orNothing(() => host.readlink(`/proc/${pid}/exe`)) ?? "")),
    );
}

/** In MPI_Init, rank 0 of Open MPI writes its parameters, and the size of its world, to a file. That file is a FIFO here. */
export const loneOpenMpi: LoneMpiDetector = {
  variables: (pod): Variables =>
    // A user who has asked to see the parameters must still get them.
    pod.state.environment.OMPI_MCA_mpi_show_mca_params
      ? {}
      : { OMPI_MCA_mpi_show_mca_params: "enviro", OMPI_MCA_mpi_show_mca_params_file: parametersPath(pod) },
  watch(runner, message) {
    const path = parametersPath(runner.pod);
    removeTree(path);
    host.mkfifo(path, 0o600);
    // A task may change its user.
    host.chmod(path, 0o622);
    // The agent is a writer too, so that the FIFO has no end.
    const fifo = new Stream(host.open(path, "rwn"));
    const check = (): void => {
      if (textOf(fifo.readNow() ?? new Uint8Array()).includes("total of 1)") && !isOpenMpiLauncherRunning())
        runner.tell({ type: "refused", message });
    };
    // Nothing holds the task back, so the lead must hear of this before it hears that the task has succeeded.
    runner.beforeEnd = check;
    void (async (): Promise<never> => {
      for (; ; check()) await fifo.readable();
    })();
  },
};
