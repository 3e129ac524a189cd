import type { Target } from "../commands.ts";
import { kinds } from "../kinds.ts";
import { progressPrinter, watchUntil } from "../terminal/progress.ts";
import { printStderr } from "../terminal/terminal.ts";
import { type FollowOptions, hasFinished, type Stored, type TransferFlags } from "../terminal/view.ts";
import { adviceFor } from "./job-id.ts";

/** How long to wait for the outcome after a download has failed. The pods may be keeping the files, and then none comes. */
const outcomeMs = 10_000;

/**
 * Waits for work to end, as `fetch` does, and runs its controller all that time if no operator is active. Resolves with
 * the work as it was last seen. The exit code then tells of the wait and the download, and not of the work.
 */
export async function awaitResults(target: Target, download: TransferFlags | undefined): Promise<Stored> {
  const { client, object } = target;
  const { api, commands } = kinds.find(({ api }) => api.resource.kind === object.kind)!;
  let last = object;
  const follow = async (options: FollowOptions): Promise<Stored> => {
    const giveUp = new AbortController();
    const show = progressPrinter(options.startedAt);
    let isAdvised = false;
    const watching = watchUntil(client, api.resource, object, {
      signal: AbortSignal.any([options.signal, giveUp.signal]),
      onChange: (seen) => {
        options.onChange(seen);
        if (!download) show(seen);
        const advice = adviceFor(seen);
        if (advice && !isAdvised) printStderr(advice);
        isAdvised ||= !!advice;
      },
    });
    const fetching = async (): Promise<void> => {
      const control: Target["control"] = async (inner) => void (await inner(options));
      await commands!.fetch!({ ...target, control }, [], download!);
      if (!process.exitCode) return;
      options.onTransferFailure();
      setTimeout(() => giveUp.abort(), outcomeMs).unref();
    };
    [last] = await Promise.all([watching, download && fetching()]);
    return last;
  };
  await target.control(follow);
  if (!hasFinished(last) && !process.exitCode)
    throw new Error(`${object.metadata.name} was deleted before it ended`);
  return last;
}
