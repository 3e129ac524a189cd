import type * as z from "zod";
import { resource } from "../../../kube/resources.ts";
import { checkObject } from "../../../manifests/check.ts";
import { groupIn, type Translation } from "../../../manifests/checker.ts";
import type { Manifest } from "../../../manifests/documents.ts";
import { expandHosts } from "../../../protocol/slurm/hostlist.ts";
import { dnsLabel } from "../../../schema/fields.ts";
import { miniClusters } from "../../api/minicluster.ts";
import { Job, type Path, type WrittenSpec } from "./job.ts";
import { translateMpiJob } from "./mpi-job.ts";
import { translatePyTorchJob } from "./pytorch-job.ts";
import { mpiJobV1Spec, mpiJobV2Spec, pyTorchJobSpec } from "./schema.ts";

/** Translates Kubeflow's MPIJob and PyTorchJob to a MiniCluster. It reads nothing but its arguments. */

type Fields = Record<string, unknown>;

interface KubeflowKind {
  kind: string;
  apiVersion: string;
  spec: z.ZodType;
  translate(job: Job, spec: never): WrittenSpec | undefined;
}

const group = "kubeflow.org";

const kinds: KubeflowKind[] = [
  {
    kind: "MPIJob",
    apiVersion: `${group}/v2beta1`,
    spec: mpiJobV2Spec,
    translate: (job, spec) => translateMpiJob(job, spec, false),
  },
  {
    kind: "MPIJob",
    apiVersion: `${group}/v1`,
    spec: mpiJobV1Spec,
    translate: (job, spec) => translateMpiJob(job, spec, true),
  },
  { kind: "PyTorchJob", apiVersion: `${group}/v1`, spec: pyTorchJobSpec, translate: translatePyTorchJob },
];

/** The versions of the kind that a value is an object of, even if the case of its name is wrong. */
function versionsOf({ apiVersion, kind }: Fields): KubeflowKind[] {
  const isKubeflows = typeof apiVersion === "string" && groupIn(apiVersion) === group;
  return isKubeflows ? kinds.filter((each) => each.kind.toLowerCase() === String(kind).toLowerCase()) : [];
}

/** Finds a job within an object that hands it to Kubeflow's operator, as an AppWrapper or Katib's Experiment does. */
function findEmbedded(value: unknown, path: Path): { kind: string; path: Path } | undefined {
  if (typeof value !== "object" || value === null) return undefined;
  const [found] = "spec" in value ? versionsOf(value) : [];
  if (found) return { kind: found.kind, path };
  for (const [key, child] of Array.isArray(value) ? value.entries() : Object.entries(value)) {
    const embedded = findEmbedded(child, [...path, key]);
    if (embedded) return embedded;
  }
  return undefined;
}

function refusal(path: Path, message: string): Translation {
  return { errors: [{ path, message }] };
}

/** The metadata to keep. What kubectl has noted of the original is not true of the MiniCluster. */
function metadataOf({ metadata }: Fields): Job["metadata"] {
  const { annotations = {}, ...rest } = metadata as Job["metadata"];
  const kept = Object.entries(annotations).filter(([key]) => !key.startsWith("kubectl.kubernetes.io/"));
  return { ...rest, ...(kept.length > 0 && { annotations: Object.fromEntries(kept) }) };
}

export function translateKubeflow(given: Fields, manifest: Manifest): Translation | undefined {
  const versions = versionsOf(given);
  if (versions.length === 0) {
    const embedded = findEmbedded(given.spec, ["spec"]);
    const message = `is a ${embedded?.kind} within this ${String(given.kind)}, which only Kubeflow's operator would run; make it an object of its own`;
    return embedded && refusal(embedded.path, message);
  }
  const version = versions.find(({ apiVersion }) => apiVersion === given.apiVersion);
  if (!version)
    return refusal(["apiVersion"], `must be ${versions.map((each) => each.apiVersion).join(" or ")}`);
  const object = structuredClone(given);
  const checker = {
    resource: resource(version.apiVersion, version.kind),
    spec: version.spec,
    inspect: () => ({ errors: [] }),
    isMistypedApiVersion: () => false,
  };
  const { checked, errors } = checkObject(checker, object, manifest);
  if (!checked) return { errors };
  const job = new Job(metadataOf(object));
  if (!dnsLabel.test(job.name))
    return refusal(
      ["metadata", "name"],
      "becomes part of host names, so it must be lower-case letters, digits and dashes",
    );
  const spec = version.translate(job, checked.parsed.spec as never);
  const longest = Math.max(
    ...(spec?.network?.hostNames ?? []).flatMap(expandHosts).map(({ length }) => length),
  );
  if (longest > 63)
    job.refuse(
      ["metadata", "name"],
      `becomes part of host names, so it can have at most ${63 - longest + job.name.length} characters`,
    );
  if (job.errors.length > 0) return { errors: job.errors, warnings: job.warnings };
  const { apiVersion, kind } = miniClusters;
  return { object: { apiVersion, kind, metadata: job.metadata, spec }, errors: [], warnings: job.warnings };
}
