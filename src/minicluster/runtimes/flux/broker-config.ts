import { stringify } from "smol-toml";
import { fluxOf } from "../../api/flux.ts";
import { brokerPort } from "../../api/names.ts";
import type { Plan } from "../../plan/plan.ts";
import { leadAddressOf } from "../../plan/plan.ts";

export interface Lead {
  host: string;
  /** The name or address at which workers reach the lead. */
  address: string;
  port: number;
}

/** Where the lead broker is: in this MiniCluster's first pod, or in the cluster that `bursting.leadBroker` names. */
export function leadOf(plan: Plan): Lead {
  const remote = fluxOf(plan.spec).bursting?.leadBroker;
  return remote?.address
    ? { host: `${remote.name}-0`, address: remote.address, port: remote.port }
    : { host: `${plan.name}-0`, address: leadAddressOf(plan), port: brokerPort };
}

function hostRange(name: string, first: number, count: number): string[] {
  if (count <= first) return [];
  return [count === first + 1 ? `${name}-${first}` : `${name}-[${first}-${count - 1}]`];
}

/** Host ranges for the lead's cluster, starting at rank `first`, followed by those of every remote cluster. */
function hostsFrom(first: number, { name, maxSize, initialSize, isRemote, spec }: Plan): string[] {
  const { bursting } = fluxOf(spec);
  const root = isRemote && bursting?.leadBroker ? bursting.leadBroker : { name, size: maxSize };
  const listed = bursting?.clusters ?? [];
  const remotes = isRemote && listed.length === 0 ? [{ name, size: maxSize }] : listed;
  return [
    ...hostRange(root.name, first, root.size),
    ...remotes.flatMap((remote, index) =>
      hostRange(remote.name || `burst-${index}`, 0, remote.size || initialSize),
    ),
  ];
}

/** Every host of the Flux instance, in order of rank. A broker refuses a list that differs from the lead's. */
export function hostlist(plan: Plan): string {
  return fluxOf(plan.spec).bursting?.hostlist || hostsFrom(0, plan).join(",");
}

/** Whether the Flux instance spans more than this MiniCluster, on the lead's side or on a remote side. */
export function isBursting({ spec, isRemote }: Plan): boolean {
  const { bursting } = fluxOf(spec);
  return isRemote || !!bursting?.hostlist || !!bursting?.clusters?.length;
}

/**
 * The brokers' `tbon.topo`. With `minimalService` or bursting, only the lead can be reached by name, so `kary:0`
 * connects every worker straight to it.
 */
export function topology(plan: Plan): string {
  const flux = fluxOf(plan.spec);
  if (flux.minimalService) return "kary:0";
  return flux.topology || (isBursting(plan) ? "kary:0" : "kary:256");
}

function firstHost(list: string): string {
  const [, prefix = "", number = "", suffix = ""] = /^([^,[]*)(?:\[(\d+)[^\]]*\]([^,]*))?/.exec(list) ?? [];
  return prefix + number + suffix;
}

/** The table that makes Flux use the signal and the time of `termination` when it ends a job that has lost a pod. */
export function stoppingConfig({ spec, graceSeconds }: Plan): { exec: Record<string, string> } {
  const signal = spec.termination?.signal;
  return { exec: { "kill-timeout": `${graceSeconds + 2}s`, ...(signal ? { "term-signal": signal } : {}) } };
}

/** The text of `broker.toml`. If the spec has `flux.brokerConfig`, that is used as written. */
export function brokerConfig(plan: Plan): string {
  const { sharedPath, domain, spec } = plan;
  const flux = fluxOf(spec);
  if (flux.brokerConfig) return flux.brokerConfig;
  const lead = leadOf(plan);
  // The lead has an entry of its own, so that a worker can replace the lead's name in it with an IP address.
  const leadEntry = { host: lead.host, connect: `tcp://${lead.address}:${lead.port}` };
  const written = flux.bursting?.hostlist;
  const hosts = written
    ? [{ host: written }, { ...leadEntry, host: firstHost(written) }]
    : [leadEntry, ...hostsFrom(1, plan).map((host) => ({ host }))];
  return stringify({
    access: { "allow-guest-user": true, "allow-root-owner": true },
    // The resource set describes the container's limits, or what a hook declared, so it may not match the hardware.
    resource: { path: `${sharedPath}/config/etc/flux/system/R`, noverify: true },
    bootstrap: {
      curve_cert: `${sharedPath}/config/curve/curve.cert`,
      default_port: brokerPort,
      default_bind: `tcp://${spec.network?.interface || "*"}:%p`,
      default_connect: `tcp://%h.${domain}:%p`,
      hosts,
    },
    ...(plan.mode === "interactive" && !spec.termination ? {} : stoppingConfig(plan)),
    "sched-fluxion-qmanager": { "queue-policy": flux.scheduler?.queuePolicy || "fcfs" },
  });
}
