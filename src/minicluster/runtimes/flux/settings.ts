import { isOnLastingVolume } from "../../api/lasting-volumes.ts";
import type { Plan } from "../../controller/plan.ts";
import type { Settings } from "../../pod/setting.ts";
import { flagSetting, numberSetting, textSetting } from "../../pod/setting.ts";
import { coresOf, gpusOf } from "../limits.ts";
import { hostlist, isBursting, leadOf, topology } from "./broker-config.ts";
import { fluxOf, usesView } from "./spec.ts";

function logsOf({ main }: Plan): string {
  return main.logs || "/tmp/fluxout";
}

/** Whether anything comes after the work that needs Flux to have shut down in order, or that watches it do so. */
function needsShutdown(plan: Plan): boolean {
  const { spec, main, sharedPath } = plan;
  const { wrap, completeWorkers } = fluxOf(spec);
  const isAsked = !!wrap || !!completeWorkers || !!spec.logging.debug || !!spec.transfer?.download;
  return (
    isAsked || !!main.commands?.post || isOnLastingVolume(spec, main, `${sharedPath}/config/var/lib/flux`)
  );
}

/** A timeout so long that the pod's grace period always ends first. */
const untilKilledSeconds = 86_400;

export const fluxSettings: Settings = {
  hosts: textSetting("Every host of the instance, remote clusters included.", hostlist),
  mainHost: textSetting(
    "The lead's host name, which may be in another cluster.",
    (plan) => leadOf(plan).host,
  ),
  tellWorkers: flagSetting(
    "Also set for a burst, whose remote clusters end only when they are told to.",
    (plan) => !!plan.main.commands?.post || isBursting(plan),
  ),
  stopSeconds: numberSetting(
    "The lead's broker gets 5, or the whole grace period if it saves an archive.",
    ({ spec }) => (spec.archive?.path ? untilKilledSeconds : 5),
  ),
  taskVariables: textSetting("Flux's names.", () => "FLUX_TASK_RANK FLUX_JOB_SIZE FLUX_TASK_LOCAL_ID"),
  spared: textSetting(
    "Brokers, job shells and Flux's commands, which must go on until the tasks that they serve have stopped.",
    () => "/flux/(cmd/|flux-shell)|^(flux[- ])?(job|broker) ",
  ),
  wrapTasks: flagSetting(
    "Whether tasks may run under `task.sh`. An archive needs their output in Flux, and other hosts may lack the script.",
    (plan) => !plan.spec.archive?.path && !isBursting(plan) && !fluxOf(plan.spec).brokerConfig,
  ),
  needsShutdown: flagSetting(
    "Whether Flux shuts down in order even after a plain submit has succeeded.",
    needsShutdown,
  ),
  whyLossIsFinal: textSetting("Set with `flux.completeWorkers`.", ({ spec }) =>
    fluxOf(spec).completeWorkers ? "with completeWorkers it may not return" : undefined,
  ),
  leadAddress: textSetting(
    "Where workers find the lead. Unset with `flux.brokerConfig`, which may put it anywhere.",
    (plan) => (fluxOf(plan.spec).brokerConfig ? undefined : leadOf(plan).address),
  ),
  leadPort: numberSetting("The port of the lead's broker.", (plan) => leadOf(plan).port),
  quorum: numberSetting("The brokers that must be up before the work starts.", ({ quorum }) => quorum),
  ceiling: numberSetting("The most pods that this cluster can grow to.", ({ maxSize }) => maxSize),
  cores: numberSetting("The cores that Flux may schedule on each pod, if there is a CPU limit.", coresOf),
  gpus: numberSetting("The GPUs that Flux may schedule on each pod, if there is a GPU limit.", gpusOf),
  view: flagSetting("Whether Flux comes from a view.", ({ spec }) => usesView(spec)),
  topology: textSetting("The brokers' `tbon.topo`.", topology),
  logLevel: numberSetting("The brokers' `log-stderr-level`.", ({ spec }) =>
    spec.logging.quiet ? 0 : fluxOf(spec).logLevel || 6,
  ),
  zeromq: flagSetting("`logging.zeromq`.", ({ spec }) => spec.logging.zeromq),
  connectTimeout: textSetting("`flux.connectTimeout`.", ({ spec }) => fluxOf(spec).connectTimeout),
  disableSocket: flagSetting("`flux.disableSocket`.", ({ spec }) => fluxOf(spec).disableSocket),
  waitForSocket: flagSetting(
    "Whether sidecars wait for the broker's socket.",
    ({ spec }) => !fluxOf(spec).noWaitSocket,
  ),
  completeWorkers: flagSetting("`flux.completeWorkers`.", ({ spec }) => fluxOf(spec).completeWorkers),
  simple: flagSetting("`flux.scheduler.simple`.", ({ spec }) => fluxOf(spec).scheduler?.simple),
  wrap: textSetting("`flux.wrap`.", ({ spec }) => fluxOf(spec).wrap),
  pythonPath: textSetting("`flux.container.pythonPath`.", ({ spec }) => fluxOf(spec).container.pythonPath),
  optionFlags: textSetting("`flux.optionFlags`, not yet expanded.", ({ spec }) => fluxOf(spec).optionFlags),
  submitCommand: textSetting(
    "The words that submit the work, not yet expanded.",
    ({ spec }) => fluxOf(spec).submitCommand || "flux submit",
  ),
  logs: textSetting("The folder for the output of batch jobs.", logsOf),
  logsAreKept: flagSetting("Whether that folder outlasts the pods.", (plan) =>
    isOnLastingVolume(plan.spec, plan.main, logsOf(plan)),
  ),
  archive: textSetting("`archive.path`.", ({ spec }) => spec.archive?.path),
};
