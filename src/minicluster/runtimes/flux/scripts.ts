import batch from "./pod/batch.sh";
import drain from "./pod/drain.sh";
import fluxInit from "./pod/flux-init.sh";
import jobEvent from "./pod/job-event.sh";
import jobNews from "./pod/job-news.sh";
import launcher from "./pod/launcher.sh";
import lead from "./pod/lead.sh";
import links from "./pod/links.sh";
import losses from "./pod/losses.sh";
import pods from "./pod/pods.sh";
import prepare from "./pod/prepare.sh";
import program from "./pod/program.sh";
import scheduler from "./pod/scheduler.sh";
import submitOptions from "./pod/submit-options.sh";
import tasks from "./pod/tasks.lua";
import variables from "./pod/variables.sh";
import work from "./pod/work.sh";
import worker from "./pod/worker.sh";

export const fluxScripts = {
  "batch.sh": batch,
  "drain.sh": drain,
  "flux-init.sh": fluxInit,
  "job-event.sh": jobEvent,
  "job-news.sh": jobNews,
  "launcher.sh": launcher,
  "lead.sh": lead,
  "links.sh": links,
  "losses.sh": losses,
  "pods.sh": pods,
  "prepare.sh": prepare,
  "program.sh": program,
  "scheduler.sh": scheduler,
  "submit-options.sh": submitOptions,
  "tasks.lua": tasks,
  "variables.sh": variables,
  "work.sh": work,
  "worker.sh": worker,
};
