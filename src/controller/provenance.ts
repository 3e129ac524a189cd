import type { Client } from "../kube/client.ts";
import type { KubeObject } from "../kube/objects.ts";
import type { Resource } from "../kube/resources.ts";
import { longestAnnotation } from "./command-line.ts";

/**
 * The annotations in which the CLI notes where a piece of work came from. Whoever may edit the work can write them, so
 * they inform, and prove nothing.
 */
const provenanceAnnotations = {
  submitter: "muster/submitter",
  /** A `CommandLine`, as `encodeCommand` writes it. */
  command: "muster/command",
  /** The folder in which that command was run. */
  directory: "muster/directory",
  /** The file that it read as standard input, or a dash for a pipe. */
  stdin: "muster/stdin",
  uploadDigest: "muster/upload-digest",
  stdinDigest: "muster/stdin-digest",
} as const;

export type Provenance = Partial<Record<keyof typeof provenanceAnnotations, string>>;

function fieldsOf(valueOf: (field: keyof Provenance, annotation: string) => string | undefined): {
  field: string;
  annotation: string;
  value: string;
}[] {
  return Object.entries(provenanceAnnotations).flatMap(([field, annotation]) => {
    const value = valueOf(field as keyof Provenance, annotation);
    return value && value.length <= longestAnnotation ? { field, annotation, value } : [];
  });
}

export function provenanceOf({ metadata }: KubeObject): Provenance {
  const fields = fieldsOf((_, annotation) => metadata.annotations?.[annotation]);
  return Object.fromEntries(fields.map(({ field, value }) => [field, value]));
}

export function annotationsOf(provenance: Provenance): Record<string, string> {
  const fields = fieldsOf((field) => provenance[field]);
  return Object.fromEntries(fields.map(({ annotation, value }) => [annotation, value]));
}

/** An object with this provenance, in place of any that it has. */
export function withProvenance(object: KubeObject, provenance: Provenance): KubeObject {
  const own: string[] = Object.values(provenanceAnnotations);
  const others = Object.entries(object.metadata.annotations ?? {}).filter(([key]) => !own.includes(key));
  const annotations = { ...Object.fromEntries(others), ...annotationsOf(provenance) };
  return { ...object, metadata: { ...object.metadata, annotations } };
}

/** Adds what is known only after the work was created. The work does not depend on it, so a failure is ignored. */
export async function addProvenance(
  client: Client,
  resource: Resource,
  { metadata }: KubeObject,
  provenance: Provenance,
): Promise<void> {
  const annotations = annotationsOf(provenance);
  if (Object.keys(annotations).length === 0) return;
  const patch = { metadata: { uid: metadata.uid, annotations } };
  await client.patch(resource, metadata, patch, { metadataOnly: true }).catch(() => undefined);
}
