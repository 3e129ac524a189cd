import attempts from "./attempts.sh";
import batch from "./batch.sh";
import common from "./common.sh";
import drain from "./drain.sh";
import entry from "./entry.sh";
import finish from "./finish.sh";
import flux from "./flux.sh";
import fluxInit from "./flux-init.sh";
import hooks from "./hooks.sh";
import lead from "./lead.sh";
import links from "./links.sh";
import losses from "./losses.sh";
import mpich from "./mpich.sh";
import mpichWorker from "./mpich-worker.sh";
import over from "./over.sh";
import program from "./program.sh";
import rollCall from "./roll-call.sh";
import scheduler from "./scheduler.sh";
import sidecar from "./sidecar.sh";
import sidecarSteps from "./sidecar-steps.sh";
import supervisor from "./supervisor.sh";
import view from "./view.sh";
import words from "./words.sh";
import work from "./work.sh";
import worker from "./worker.sh";

/** The in-pod scripts, by their names in the entrypoint ConfigMap. */
export const scripts = {
  common: {
    "attempts.sh": attempts,
    "common.sh": common,
    "entry.sh": entry,
    "finish.sh": finish,
    "hooks.sh": hooks,
    "over.sh": over,
    "view.sh": view,
    "words.sh": words,
  },
  flux: {
    "batch.sh": batch,
    "drain.sh": drain,
    "flux.sh": flux,
    "lead.sh": lead,
    "links.sh": links,
    "losses.sh": losses,
    "program.sh": program,
    "scheduler.sh": scheduler,
    "work.sh": work,
    "worker.sh": worker,
  },
  mpich: { "mpich.sh": mpich, "mpich-worker.sh": mpichWorker, "roll-call.sh": rollCall },
  view: { "flux-init.sh": fluxInit },
  main: (position: number): Record<string, string> => ({ [`wait-${position}.sh`]: supervisor }),
  sidecar: (position: number): Record<string, string> => ({
    [`start-${position}.sh`]: sidecar,
    "sidecar-steps.sh": sidecarSteps,
  }),
};
