/**
 * The annotations in which the CLI notes where a piece of work came from. Whoever may edit the work can write them, so
 * they inform and prove nothing.
 */
export const provenanceAnnotations = {
  submitter: "muster/submitter",
  command: "muster/command",
  directory: "muster/directory",
  inputsDigest: "muster/inputs-digest",
} as const;

export type Provenance = Partial<Record<keyof typeof provenanceAnnotations, string>>;

/** An annotation may be far longer than status should be, so one above this length is ignored. */
export const longestProvenance = 4096;

export function provenanceOf({
  metadata,
}: {
  metadata: { annotations?: Record<string, string> };
}): Provenance {
  const entries = Object.entries(provenanceAnnotations).flatMap(([field, annotation]) => {
    const value = metadata.annotations?.[annotation];
    return value && value.length <= longestProvenance ? [[field, value] as const] : [];
  });
  return Object.fromEntries(entries);
}

export function annotationsOf(provenance: Provenance): Record<string, string> {
  const entries = Object.entries(provenanceAnnotations).flatMap(([field, annotation]) => {
    const value = provenance[field as keyof Provenance];
    return value ? [[annotation, value] as const] : [];
  });
  return Object.fromEntries(entries);
}
