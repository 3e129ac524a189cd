const app = { image: "app", command: "true" };
const main = { ...app, runFlux: true };
const mpich = { runtime: "mpich" };

/** Each row has what is wrong, the fields to set on a valid spec, the field that the error must name, and a name. */
export const invalidSpecs = [
  ["no pods", { size: 0 }, "spec.size"],
  ["too many pods", { size: 10_001 }, "spec.size"],
  ["a size as text", { size: "two" }, "spec.size"],
  ["a ceiling below the size", { size: 3, maxSize: 2 }, "spec.maxSize"],
  ["a quorum above the size", { size: 2, minSize: 3 }, "spec.minSize"],
  ["a negative backoffLimit", { backoffLimit: -1 }, "spec.backoffLimit"],
  ["an unknown field", { sise: 2 }, "spec.sise"],
  [
    "an unknown field of a core type",
    { pod: { securityContext: { runAsUsr: 1 } } },
    "spec.pod.securityContext.runAsUsr",
  ],
  [
    "a mistyped field of the pod template",
    { podTemplate: { spec: { hostNetwork: "please" } } },
    "spec.podTemplate.spec.hostNetwork",
  ],
  ["an unknown runtime", { runtime: "pbs" }, "spec.runtime"],
  ["no containers", { containers: [] }, "spec.containers"],
  [
    "no Flux container",
    {
      containers: [
        { ...app, name: "a" },
        { ...app, name: "b" },
      ],
    },
    "spec.containers",
  ],
  ["two Flux containers", { containers: [main, main] }, "spec.containers"],
  ["a sidecar with no name", { containers: [main, app] }, "spec.containers"],
  [
    "two sidecars of one name",
    { containers: [main, { ...app, name: "a" }, { ...app, name: "a" }] },
    "spec.containers",
  ],
  ["a sidecar with the cluster's name", { containers: [main, { ...app, name: "c" }] }, "spec.containers"],
  ["both command and script", { containers: [{ ...app, commands: { script: "true" } }] }, "spec.containers"],
  [
    "both batch and launcher",
    { containers: [{ ...app, batch: true, launcher: true }] },
    "spec.containers[0].batch",
  ],
  ["batchRaw without batch", { containers: [{ ...app, batchRaw: true }] }, "spec.containers[0].batchRaw"],
  [
    "a script too large for a ConfigMap",
    { containers: [{ image: "app", commands: { script: "#".repeat(950_000) } }] },
    "spec.containers",
  ],
  [
    "a malformed quantity",
    { containers: [{ ...app, resources: { limits: { cpu: "lots" } } }] },
    "spec.containers[0].resources.limits.cpu",
  ],
  [
    "a malformed size limit",
    { containers: [{ ...app, volumes: { v: { emptyDir: true, emptyDirSizeLimit: "big" } } }] },
    "emptyDirSizeLimit",
  ],
  ["a claim with no path", { containers: [{ ...app, volumes: { v: { claimName: "v" } } }] }, ".path"],
  ["a port out of range", { containers: [{ ...app, ports: [70_000] }] }, "spec.containers[0].ports[0]"],
  ["a malformed label", { jobLabels: { team: "a b" } }, "spec.jobLabels.team"],
  ["a service with no name", { services: [app] }, "spec.services[0].name"],
  [
    "two services of one name",
    {
      services: [
        { ...app, name: "a" },
        { ...app, name: "a" },
      ],
    },
    "spec.services",
  ],
  [
    "a service with a pre hook",
    { services: [{ name: "a", commands: { pre: "true" } }] },
    "spec.services[0].commands.pre",
  ],
  [
    "both hostlist and clusters",
    { flux: { bursting: { hostlist: "a", clusters: [{}] } } },
    "spec.flux.bursting.hostlist",
  ],
  [
    "a lead with no address",
    { flux: { bursting: { leadBroker: { name: "a", size: 1 } } } },
    "spec.flux.bursting.leadBroker.address",
  ],
  [
    "a mount path with a space",
    { flux: { container: { mountPath: "/a b" } } },
    "spec.flux.container.mountPath",
  ],
  ["a queue for coscheduling", { gang: { scheduler: "coscheduling", queue: "q" } }, "spec.gang.queue"],
  [
    "a stall timeout and interactive",
    { stallTimeoutSeconds: 5, interactive: true },
    "spec.stallTimeoutSeconds",
  ],
  [
    "a stall timeout and batch",
    { stallTimeoutSeconds: 5, containers: [{ ...app, batch: true }] },
    "spec.stallTimeoutSeconds",
  ],
  ["MPICH with Flux's settings", { ...mpich, flux: {} }, "spec.flux"],
  ["MPICH and a Slurm job", { ...mpich, slurm: { jobId: 1 } }, "spec.slurm"],
  ["a Slurm script for each task", { runtime: "slurm" }, "spec.containers"],
  ["MPICH with an archive", { ...mpich, archive: { path: "/a" } }, "spec.archive"],
  ["MPICH with a quorum", { ...mpich, minSize: 1 }, "spec.minSize"],
  ["MPICH with a ceiling", { ...mpich, maxSize: 2 }, "spec.maxSize"],
  ["MPICH with idle pods", { ...mpich, size: 2 }, "spec.tasks"],
  ["MPICH with a batch", { ...mpich, containers: [{ ...app, batch: true }] }, "spec.containers"],
  ["Flux with launcherFlags", { launcherFlags: "-v" }, "spec.launcherFlags"],
  ["Flux with host names", { network: { hostNames: ["a"] } }, "spec.network.hostNames"],
  [
    "a standing cluster with host names",
    { runtime: "plain", interactive: true, network: { hostNames: ["a"] } },
    "spec.network.hostNames",
  ],
  ["torch with launcherFlags", { runtime: "torch", launcherFlags: "-v" }, "spec.launcherFlags"],
  [
    "launcherFlags with a launcher",
    { runtime: "openmpi", launcherFlags: "-v", containers: [{ ...app, launcher: true }] },
    "spec.launcherFlags",
  ],
  ["Open MPI with idle pods", { runtime: "openmpi", size: 3, tasks: 2 }, "spec.tasks"],
  [
    "plain with a launcher",
    { runtime: "plain", containers: [{ ...app, launcher: true }] },
    "spec.containers",
  ],
  ["MPICH with no command", { ...mpich, containers: [{ image: "app" }] }, "spec.containers"],
  ["args and a command", { containers: [{ image: "app", command: "a", args: ["b"] }] }, "spec.containers[0]"],
  ["a name with a dot", {}, "metadata.name", "a.b"],
  ["a name that starts with a digit", {}, "metadata.name", "1a"],
  ["a name too long for the highest rank", { maxSize: 11 }, "metadata.name", "a".repeat(61)],
  ["a name too long for the services pod", { services: [{ name: "a" }] }, "metadata.name", "a".repeat(55)],
].map(([title, spec, field, name = "c"]) => ({ title, spec: { containers: [app], ...spec }, field, name }));
