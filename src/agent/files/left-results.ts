import type { ListingMessage } from "../../protocol/files.ts";
import { encodeFrame } from "../../protocol/frames.ts";
import type { Container } from "../container.ts";
import { namesIn, parentOf, resolvePath } from "../system/files.ts";
import { host, orNothing } from "../system/host.ts";
import { now, sleep } from "../system/loop.ts";
import { failingTransfer, TransferFailure } from "./caller.ts";
import { makeMarksFolder, marksFolder, withDraft } from "./store.ts";

/**
 * Results on a claim of the user's own need no copy. The lead notes which files they are, on that claim, and the pods go.
 * To fetch them, the CLI later mounts the claim in a small pod.
 */

const restMs = 60_000;

export function leftListing({ settings }: Container, owner: string): string {
  return `${settings.download?.claimFolder}/${marksFolder}/${owner}.results`;
}

/** Saves the listing. It fails if a pattern matches anything that would go with the pod. */
export function leaveResults(container: Container, listing: Iterable<ListingMessage>): void {
  const path = leftListing(container, container.state.environment.MUSTER_OWNER ?? "");
  failingTransfer(path, () => {
    const { device } = host.stat(parentOf(parentOf(path)));
    makeMarksFolder(parentOf(path));
    withDraft(path, (draft) => {
      for (const message of listing) {
        const isMatch = message.type === "entry" && message.pattern !== undefined;
        if (
          isMatch &&
          (orNothing(() => host.stat(resolvePath(message.folder, message.path)).device) ?? device) !== device
        )
          throw new TransferFailure(`${message.path} is not on the claim`);
        draft.write(encodeFrame(message));
      }
    });
  });
}

/** The first process of that small pod. It exits once no command has run there for a while, in case the CLI was killed. */
export async function rest(): Promise<never> {
  for (let busyAt = now(); now() < busyAt + restMs; await sleep(1000))
    if (namesIn("/proc").filter((name) => /^\d+$/.test(name)).length > 1) busyAt = now();
  return host.exit(0);
}
