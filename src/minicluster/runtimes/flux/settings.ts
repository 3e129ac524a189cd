import type { Settings } from "../../../protocol/settings.ts";
import { shellName } from "../../../schema/fields.ts";
import { fluxOf, usesView } from "../../api/flux.ts";
import { isOnLastingVolume } from "../../api/lasting-volumes.ts";
import { gpusOf } from "../../plan/limits.ts";
import type { Plan } from "../../plan/plan.ts";
import type { FluxSettings } from "./agent/settings.ts";
import { hostlist, isBursting, leadOf, topology } from "./broker-config.ts";

/** Whether anything comes after the work that needs Flux to have shut down in order, or that watches it do so. */
function needsShutdown(plan: Plan): boolean {
  const { spec, main, sharedPath } = plan;
  const { wrap, completeWorkers } = fluxOf(spec);
  const isAsked =
    !!wrap || !!completeWorkers || !!spec.logging.debug || !!(spec.transfer?.download ?? plan.workspace);
  return (
    isAsked || !!main.commands?.post || isOnLastingVolume(spec, main, `${sharedPath}/config/var/lib/flux`)
  );
}

/** The hosts, and the lead among them, may be in other clusters. */
export function fluxSettings(plan: Plan): Partial<Settings> {
  const { spec, main } = plan;
  const flux = fluxOf(spec);
  const lead = leadOf(plan);
  const logs = main.logs || "/tmp/fluxout";
  const { connectTimeout, disableSocket, noWaitSocket, completeWorkers, wrap, optionFlags } = flux;
  const ofRuntime: FluxSettings = {
    leadAddress: flux.brokerConfig ? undefined : lead.address,
    leadPort: lead.port,
    quorum: plan.quorum,
    isBursting: isBursting(plan),
    hasView: usesView(spec),
    gpus: gpusOf(plan),
    mayWrapTasks: !spec.archive?.path && !isBursting(plan) && !flux.brokerConfig,
    needsShutdown: needsShutdown(plan),
    topology: topology(plan),
    logLevel: spec.logging.quiet ? 0 : flux.logLevel || 6,
    logs,
    areLogsKept: isOnLastingVolume(spec, main, logs),
    archive: spec.archive?.path,
    submitCommand: flux.submitCommand || "flux submit",
    zeromq: spec.logging.zeromq,
    simple: flux.scheduler?.simple,
    pythonPath: flux.container.pythonPath,
    environment: Object.fromEntries(
      Object.entries(flux.environment ?? {}).filter(([name]) => shellName.test(name)),
    ),
    ...{ connectTimeout, disableSocket, noWaitSocket, completeWorkers, wrap, optionFlags },
  };
  return {
    hosts: hostlist(plan),
    mainHost: lead.host,
    whyLossIsFinal: completeWorkers ? "with completeWorkers it may not return" : undefined,
    ofRuntime,
  };
}
