import type { AgentRuntime } from "../../../agent/main.ts";
import { findLinkedMpi } from "../launching/linked-mpi.ts";
import { requireCommand, Shares } from "../launching/shares.ts";

/** Each pod starts its own share of the tasks when the lead says so. */
export const plain: AgentRuntime = {
  forPod: (pod) => ({
    async lead(work, { coordinator }) {
      requireCommand(work);
      const shares = new Shares(pod);
      // Independent copies of an MPI program may be just what the user wants, so this only says so.
      const mpi = shares.total > 1 && (await findLinkedMpi(work.args, pod));
      if (mpi)
        pod.say(
          `${mpi.program} is linked to ${mpi.kind}, but with runtime: plain each of its tasks runs alone`,
        );
      await coordinator.run({
        plan: (members) => ({
          setupOf: (rank) => ({ args: [], variables: {}, defaults: shares.threadsOf(rank) }),
          steps: members.map(({ rank }) => ({
            rank,
            step: {
              kind: "task",
              args: work.args,
              processes: shares.tasksOf(rank).map((numbers) => ({ numbers })),
            },
          })),
        }),
      });
    },
  }),
};
