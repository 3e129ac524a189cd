import type { AgentRuntime } from "../../../../agent/main.ts";
import { WorkerRole } from "../../../../agent/roles.ts";
import { sharingCommands } from "../../../../agent/sharing/sharer.ts";
import type { SharedSteps } from "../../../../agent/sharing/steps.ts";
import { runBatch, writeBatchFile } from "./batch.ts";
import { readBrokerOptions } from "./broker.ts";
import { Guests } from "./guests.ts";
import { setFluxVariables, sidecarHookPoints, useView } from "./hook-points.ts";
import { attachJobSteps } from "./job-steps.ts";
import { FluxLead } from "./lead.ts";
import { writeFluxFiles } from "./prepare.ts";
import { Program } from "./program.ts";
import { carryLink } from "./remote-links.ts";
import { copyView } from "./view.ts";
import { FluxWorker } from "./worker.ts";

/** Each pod runs a Flux broker. The lead runs the work once enough of the others have joined its own. */
export const flux: AgentRuntime = {
  forPod(pod) {
    let batchFile: string | undefined;
    let worker: FluxWorker | undefined;
    let steps: SharedSteps | undefined;
    return {
      isElastic: true,
      taskVariables: ["FLUX_TASK_RANK", "FLUX_JOB_SIZE", "FLUX_TASK_LOCAL_ID"],
      // Brokers, job shells and Flux's commands must go on until the tasks that they serve have stopped.
      spared: /\/flux\/(cmd\/|flux-shell)|^(flux[- ])?(job|broker) /,
      hookPoints: {
        afterInit: (shell) => useView(pod.container, shell),
        beforePre(shell) {
          setFluxVariables(pod, shell);
          return writeFluxFiles(pod, shell);
        },
        async beforeBrokerPre(shell) {
          if (pod.settings.mode.startsWith("batch")) batchFile = await writeBatchFile(pod, shell);
        },
      },
      attach(role) {
        const guests = new Guests(role);
        steps = attachJobSteps(role);
        if (!(role instanceof WorkerRole)) return;
        role.isRuntimeBusy = () => guests.hasBusyShell;
        worker = new FluxWorker(role);
      },
      async lead(work, role) {
        const { shell } = role.steps!;
        const program = new Program(pod, shell, work, batchFile);
        await program.prepare();
        await new FluxLead(role, program, await readBrokerOptions(shell), steps).run();
      },
      serve: async (role) => worker!.run(await readBrokerOptions(role.steps!.shell)),
    };
  },
  forSidecar: sidecarHookPoints,
  // The MiniClusters of a burst have the same certificate, but perhaps not the same text around its keys.
  keyOf: (certificate) => /secret-key\s*=\s*"(.*)"/.exec(certificate)?.[1] ?? certificate,
  commands: { "flux-init.sh": copyView, "flux-batch": runBatch, "flux-link": carryLink, ...sharingCommands },
};
