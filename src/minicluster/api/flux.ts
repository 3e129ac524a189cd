import * as z from "zod";
import {
  dnsLabel,
  emptyOr,
  flag,
  int32,
  matching,
  offByDefault,
  text,
  textMap,
} from "../../schema/fields.ts";
import { isSet, withRules } from "../../schema/rules.ts";
import { resources, securityContext } from "./container.ts";
import { brokerPort, maximumSize } from "./names.ts";

const label = "lower-case letters, digits and dashes";

const view = z.strictObject({
  disable: offByDefault("Uses the Flux in the application's image, and pulls no view."),
  image: z
    .string()
    .default("ghcr.io/converged-computing/flux-view-ubuntu:tag-noble")
    .describe("The view image. Its C library must suit the application's."),
  name: matching(dnsLabel, label, 58)
    .default("flux-view")
    .describe("Names the init container and the shared volume."),
  // The mount path goes into PATH, a URI and a socket's address, and that address is limited to 107 bytes.
  mountPath: matching(/^\/[-\w./]+$/, "an absolute path of letters, digits and . _ - /", 60)
    .default("/mnt/flux")
    .describe("Where the shared volume is mounted."),
  pythonPath: text("Appended to `PYTHONPATH`. If unset, Python finds the view's packages after its own."),
  workingDir: text("The init container's working directory."),
  pullAlways: offByDefault("Pulls the view image for every pod."),
  imagePullSecret: text("A pull secret, added to the pod."),
  resources: resources.describe("The init container's resources."),
  securityContext,
});

const bursting = withRules(
  z.strictObject({
    clusters: z
      .array(
        z.strictObject({
          name: emptyOr(dnsLabel, label, 63).describe("The remote MiniCluster's name. `burst-<i>` if unset."),
          size: int32(0, maximumSize).optional().describe("Its size. This cluster's `size` if unset."),
        }),
      )
      .max(256)
      .optional()
      .describe("Remote clusters to reserve ranks for, in the same order on every side."),
    hostlist: emptyOr(/^[-\w.,[\]]+$/, "a Flux host list, such as a-[0-3],b-[0-1]", 8192).describe(
      "Replaces the computed host list.",
    ),
    leadBroker: z
      .strictObject({
        address: emptyOr(/^[-\w.]+$/, "a host name or an IPv4 address", 253)
          .unwrap()
          .describe("Where this cluster reaches the lead."),
        port: int32(1, 65535).default(brokerPort).describe("The port at that address."),
        name: emptyOr(dnsLabel, label, 63).unwrap().describe("The lead's MiniCluster."),
        size: int32(0, maximumSize).describe("The ranks of that MiniCluster: its `maxSize`, if it has one."),
      })
      .optional()
      .describe("Makes this the remote side: all of its pods are workers of that lead."),
  }),
  [
    {
      field: "hostlist",
      message: "hostlist and clusters exclude each other",
      cel: `!${isSet("self", "hostlist")} || !has(self.clusters) || size(self.clusters) == 0`,
      holds: ({ hostlist, clusters }) => !hostlist || !clusters?.length,
    },
  ],
);

/** The schema of `spec.flux`. A "view" is an image from which a Flux installation is copied into the pod. */
export const flux = z.strictObject({
  container: view.prefault({}).describe("The view: an image from which Flux is copied into the pod."),
  optionFlags: text("More options for `flux submit` or `flux batch`."),
  submitCommand: text("Replaces the words `flux submit`."),
  wrap: text("A comma-separated command that wraps every broker, as `flux start --wrap` takes."),
  connectTimeout: emptyOr(/^[0-9.]+(ms|[smhd])?$/, "a duration, such as 5s", 32)
    .unwrap()
    .default("5s")
    .describe("`tbon.connect_timeout`. Empty leaves Flux's own."),
  topology: emptyOr(/^[a-z]+(:[0-9]+)?$/, "a Flux topology, such as kary:2 or binomial", 32).describe(
    "`tbon.topo`. `kary:256` if unset.",
  ),
  logLevel: int32(0, 7).default(6).describe("The brokers' `log-stderr-level`. 0 is read as 6."),
  scheduler: z
    .strictObject({
      queuePolicy: text("Fluxion's queue policy, such as `easy`. `fcfs` if unset."),
      simple: flag("Uses Flux's simple scheduler even where there is Fluxion."),
    })
    .optional()
    .describe("Fluxion schedules if the image or view has it, and the simple scheduler if not."),
  minimalService: flag("Publishes only the lead in DNS, and connects every worker straight to it."),
  completeWorkers: flag("A worker whose broker fails finishes successfully, and never returns."),
  disableSocket: flag("Leaves the broker's `local-uri` to Flux."),
  noWaitSocket: flag("Sidecars start without waiting for the broker's socket."),
  curveCert: z
    .string()
    .max(4096)
    .optional()
    .describe(
      "The CURVE certificate. A random one if unset. Whoever can read the MiniCluster can read this.",
    ),
  brokerConfig: text("The whole of `broker.toml`, used as written."),
  environment: textMap("Exports added to `flux-view.sh`. The values are shell-expanded."),
  mungeSecret: text("A Secret whose `munge.key` is mounted at `/etc/munge/munge.key`."),
  arch: text("Has no effect."),
  bursting: bursting
    .optional()
    .describe("Joins several clusters into one Flux instance. They need the same `curveCert`."),
});

export type FluxSpec = z.output<typeof flux>;

const defaults = flux.parse({});

/** The `flux` block of a spec, with its defaults even if the spec has no such block. */
export function fluxOf(spec: { flux?: FluxSpec }): FluxSpec {
  return spec.flux ?? defaults;
}

/** Whether Flux is copied into the pods from a view image, and does not come with the application's image. */
export function usesView(spec: { flux?: FluxSpec }): boolean {
  return !fluxOf(spec).container.disable;
}
