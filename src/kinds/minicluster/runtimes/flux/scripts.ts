import batch from "./pod/batch.sh";
import drain from "./pod/drain.sh";
import fluxInit from "./pod/flux-init.sh";
import launcher from "./pod/launcher.sh";
import lead from "./pod/lead.sh";
import links from "./pod/links.sh";
import losses from "./pod/losses.sh";
import prepare from "./pod/prepare.sh";
import program from "./pod/program.sh";
import scheduler from "./pod/scheduler.sh";
import variables from "./pod/variables.sh";
import work from "./pod/work.sh";
import worker from "./pod/worker.sh";

export const fluxScripts = {
  "batch.sh": batch,
  "drain.sh": drain,
  "flux-init.sh": fluxInit,
  "launcher.sh": launcher,
  "lead.sh": lead,
  "links.sh": links,
  "losses.sh": losses,
  "prepare.sh": prepare,
  "program.sh": program,
  "scheduler.sh": scheduler,
  "variables.sh": variables,
  "work.sh": work,
  "worker.sh": worker,
};
