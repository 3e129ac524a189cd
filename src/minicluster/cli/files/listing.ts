import type { KubeObject } from "../../../kube/objects.ts";
import type { ListingMessage, ListingPart } from "../../../protocol/files.ts";
import { isInMustersOwn, type Match, matchOf, nameOf } from "../../../protocol/matches.ts";
import { shown } from "../../../terminal/names.ts";
import { fromPodText } from "../../../transfer/raw-names.ts";

/** Reads a pod's description of its files. */

export interface Listing {
  /** The folder in which the matches start, if there are any. */
  folder?: string;
  /** What the patterns match now. */
  matches: Match[];
  /** What was uploaded, as it arrived. */
  uploaded: Match[];
  /** What the job's patterns matched when this pod started. */
  before: Match[];
  /** What the pod could not look into. */
  problems: string[];
}

export async function readListing(messages: AsyncIterable<ListingMessage>): Promise<Listing> {
  const listing: Listing = { matches: [], uploaded: [], before: [], problems: [] };
  let part: ListingPart = "matches";
  for await (const message of messages) {
    if (message.type === "part") part = message.part;
    else if (message.type === "problem") {
      const name = nameOf(fromPodText(message.path));
      if (!isInMustersOwn(name)) listing.problems.push(`cannot read ${shown(name)}: ${message.message}`);
    } else {
      if (part === "matches") listing.folder ??= fromPodText(message.folder);
      const entry = matchOf(message, fromPodText);
      if (!isInMustersOwn(entry.name)) listing[part].push(entry);
    }
  }
  return listing;
}

/**
 * The files that were there before the work: the upload, and what the patterns matched when the pod started. Of the
 * latter, an earlier pod of this job may have left some on a claim, so only those that are older than the job count.
 */
export function filesBefore({ metadata }: KubeObject, { uploaded, before }: Listing): Match[] {
  // Kubernetes rounds its times down to the second.
  const createdAt = Date.parse(metadata.creationTimestamp ?? "") + 1000;
  // An uploaded link gives an uploaded file a second path.
  const sent = new Set(uploaded.map(({ content }) => content));
  return [
    ...uploaded,
    ...before.filter(({ changedAt, content }) => changedAt < createdAt || sent.has(content)),
  ];
}
