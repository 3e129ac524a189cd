import { quantityValue } from "../../../schema/fields.ts";
import { paths } from "../api/names.ts";
import type { Plan } from "../controller/plan.ts";
import { hostlist, isBursting, leadOf, topology } from "../runtimes/flux/broker-config.ts";
import { hydraPort } from "../runtimes/mpich/network.ts";

type Settings = Record<string, string | number | boolean | undefined>;

/** What Flux may schedule on each pod, where the limits say. */
function limits({ main, name, spec }: Plan): Settings {
  const override = spec.podTemplate?.spec?.containers?.find((container) => container.name === name);
  const all = { ...main.resources?.limits, ...override?.resources?.limits };
  const gpus = Object.entries(all)
    .filter(([resource]) => /\/gpu$|^gpu\.intel\.com\/(i915|xe)$|^nvidia\.com\/mig-/.test(resource))
    .reduce((sum, [, count]) => sum + quantityValue(count), 0);
  const cpu = quantityValue(all.cpu ?? 0);
  return { cores: cpu > 0 && Math.max(1, Math.floor(cpu)), gpus: gpus > 0 && gpus };
}

function fluxSettings(plan: Plan): Settings {
  const { flux, spec, main } = plan;
  const lead = leadOf(plan);
  return {
    ...limits(plan),
    view: plan.usesView,
    remote: plan.isRemote,
    leadAddress: !flux.brokerConfig && lead.address,
    leadPort: lead.port,
    quorum: plan.quorum,
    ceiling: plan.ceiling,
    topology: topology(plan),
    logLevel: spec.logging.quiet ? 0 : flux.logLevel || 6,
    zeromq: spec.logging.zeromq,
    connectTimeout: flux.connectTimeout,
    disableSocket: flux.disableSocket,
    waitForSocket: !flux.noWaitSocket,
    completeWorkers: flux.completeWorkers,
    simple: flux.scheduler?.simple,
    wrap: flux.wrap,
    pythonPath: flux.container.pythonPath,
    optionFlags: flux.optionFlags,
    submitCommand: flux.submitCommand || "flux submit",
    logs: main.logs || "/tmp/fluxout",
    archive: spec.archive?.path,
  };
}

function mpichSettings(plan: Plan): Settings {
  return {
    leadAddress: leadOf(plan).address,
    leadPort: hydraPort(plan),
  };
}

/** The values that the in-pod scripts read, one file each, so that none is ever quoted. Off is absent. */
export function settingFiles(plan: Plan): Record<string, string> {
  const { spec, main } = plan;
  const settings: Settings = {
    runtime: spec.runtime,
    name: plan.name,
    owner: plan.cluster.metadata.uid,
    base: plan.base,
    home: paths.home,
    facts: paths.podFacts,
    position: plan.mainIndex,
    mode: plan.mode,
    command: main.command,
    prefix: main.commands?.prefix,
    hosts: hostlist(plan),
    mainHost: leadOf(plan).host,
    size: plan.initialSize,
    tasks: spec.tasks,
    retries: spec.retries ?? 0,
    backoffLimit: plan.backoffLimit,
    tellWorkers: !!main.commands?.post || isBursting(plan),
    interface: spec.network?.interface,
    quiet: spec.logging.quiet,
    strict: spec.logging.strict,
    debug: spec.logging.debug,
    timed: spec.logging.timed,
    ...(spec.runtime === "flux" ? fluxSettings(plan) : mpichSettings(plan)),
  };
  const present = Object.entries(settings).filter(([, value]) => value || value === 0);
  return Object.fromEntries(present.map(([name, value]) => [`setting.${name}`, String(value)]));
}
