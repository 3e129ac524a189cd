import type { ListingMessage, ListingPart } from "../../../protocol/files.ts";
import { isInMustersOwn, type Match, matchOf, nameOf } from "../../../protocol/matches.ts";
import { shown } from "../../../terminal/names.ts";
import { fromPodText } from "../../../transfer/raw-names.ts";

/** Reads a pod's description of its files. */

export interface Listing {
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
      const entry = matchOf(message, fromPodText);
      if (!isInMustersOwn(entry.name)) listing[part].push(entry);
    }
  }
  return listing;
}
