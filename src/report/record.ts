import { decodeCommand, formatCommand } from "../controller/command-line.ts";
import { provenanceOf } from "../controller/provenance.ts";
import type { KubeObject } from "../kube/objects.ts";

/** What was run, so that the reader of a report can tell where its figures came from. */

const labels = {
  command: "Command",
  directory: "Run in",
  image: "Image",
  imageDigest: "Digest of the image",
  inputsDigest: "Digest of the inputs",
  submitter: "Submitted by",
};

export type Recorded = Partial<Record<keyof typeof labels, string>>;

/** A kind with no record in its status has only what the CLI noted on the object. */
export function recordOf(object: KubeObject & { status?: { record?: Recorded } }): Recorded | undefined {
  const { command, directory, submitter } = provenanceOf(object);
  const line = decodeCommand(command);
  const noted =
    (line ?? submitter) ? { command: line && formatCommand(line), directory, submitter } : undefined;
  return object.status?.record ?? noted;
}

export function describeRecord(record: Recorded = {}): { label: string; value: string }[] {
  return Object.entries(labels).flatMap(([field, label]) => {
    const value = record[field as keyof Recorded];
    return value ? [{ label, value }] : [];
  });
}
