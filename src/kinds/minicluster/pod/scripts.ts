import batch from "../runtimes/flux/pod/batch.sh";
import drain from "../runtimes/flux/pod/drain.sh";
import fluxInit from "../runtimes/flux/pod/flux-init.sh";
import flux from "../runtimes/flux/pod/launcher.sh";
import lead from "../runtimes/flux/pod/lead.sh";
import links from "../runtimes/flux/pod/links.sh";
import losses from "../runtimes/flux/pod/losses.sh";
import program from "../runtimes/flux/pod/program.sh";
import scheduler from "../runtimes/flux/pod/scheduler.sh";
import work from "../runtimes/flux/pod/work.sh";
import worker from "../runtimes/flux/pod/worker.sh";
import mpich from "../runtimes/mpich/pod/launcher.sh";
import rollCall from "../runtimes/mpich/pod/roll-call.sh";
import mpichWorker from "../runtimes/mpich/pod/worker.sh";
import attempts from "./attempts.sh";
import common from "./common.sh";
import entry from "./entry.sh";
import finish from "./finish.sh";
import hooks from "./hooks.sh";
import over from "./over.sh";
import sidecar from "./sidecar.sh";
import sidecarSteps from "./sidecar-steps.sh";
import supervisor from "./supervisor.sh";
import view from "./view.sh";
import words from "./words.sh";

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
