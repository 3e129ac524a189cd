/**
 * Fields that the Flux Operator's docs or public manifests mention but no schema has, each with advice on what to use
 * instead.
 */
export const formerFields: Record<string, string> = {
  cores: "use resources.limits.cpu, or flux.optionFlags: -c N",
  diagnostics: "use `muster status` and logging.debug",
  fluxUser: "use securityContext.runAsUser",
  runFluxAsRoot: "Flux runs as the container's user",
  preCommand: "use commands.pre",
  preWorker: "use commands.workerPre",
  preBroker: "use commands.brokerPre",
  launcher: "set it on the container",
  leadBroker: "use flux.bursting.leadBroker",
  hostlist: "use flux.bursting.hostlist",
  mainHost: "use flux.bursting.leadBroker",
};
