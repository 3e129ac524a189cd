import { outdatedCondition } from "../controller/conditions.ts";
import type { Client } from "../kube/client.ts";
import { hasStatus, messageOf } from "../kube/errors.ts";
import type { Resource } from "../kube/resources.ts";
import { stateAtDeletion, watch } from "../kube/watch.ts";
import { paint, phaseStyle, printable, printStderr } from "./terminal.ts";
import { type FollowOptions, hasFinished, type Stored } from "./view.ts";

export interface WatchUntilOptions<T> {
  signal: AbortSignal;
  onChange?: (object: T) => void;
  /** Whether to stop watching. By default, the watch stops at a final phase. */
  isDone?: (object: T) => boolean;
}

/**
 * Watches one object until it is done or deleted, or the signal aborts. Resolves with the object as it was
 * last seen.
 */
export async function watchUntil<T extends Stored>(
  client: Client,
  kind: Resource<T>,
  object: T,
  { signal, onChange, isDone = hasFinished }: WatchUntilOptions<T>,
): Promise<T> {
  const { namespace, name, uid } = object.metadata;
  let last = object;
  for await (const event of watch(client, kind, {
    namespace,
    fieldSelector: `metadata.name=${name}`,
    signal,
  })) {
    if (event.type === "failed") {
      if (hasStatus(event.error, 401, 403, 404)) throw event.error;
      printStderr(`muster: ${messageOf(event.error)}; trying again`);
      continue;
    }
    const seen = event.type === "listed" ? event.objects[0] : event.object;
    if (seen?.metadata.uid !== uid || !seen) {
      // Short work with a time to live can end and be deleted before the watch has begun.
      const final = hasFinished(last)
        ? undefined
        : await stateAtDeletion(client, kind, last, signal).catch(() => undefined);
      if (final) onChange?.(final);
      return final ?? last;
    }
    last = seen;
    onChange?.(seen);
    if (event.type === "deleted" || isDone(seen)) break;
  }
  return last;
}

/** How long a command stays for a deletion that is due. Something else, such as a successor, may still need the work. */
const expiryWaitMs = 10_000;

/** If this process is the controller of work that has a time to live of 0, it stays until it has deleted that work. */
export async function awaitExpiry<T extends Stored & { spec?: { ttlSecondsAfterFinished?: number } }>(
  kind: Resource<T>,
  last: T,
  { client, signal, hasLocalController }: FollowOptions,
): Promise<void> {
  if (last.spec?.ttlSecondsAfterFinished !== 0 || !hasFinished(last) || !hasLocalController()) return;
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), expiryWaitMs);
  const stop = AbortSignal.any([signal, late.signal]);
  await watchUntil(client, kind, last, { signal: stop, isDone: () => false }).finally(() =>
    clearTimeout(timer),
  );
}

function conditionWarnings({ status }: Stored): string[] {
  return status?.conditions?.filter(({ type }) => type === "Warning").map(({ message }) => message) ?? [];
}

export interface ProgressStyle<T> {
  /** Whether the object is in trouble, so that its phase is shown in red. */
  isTrouble?: (object: T) => boolean;
  /** The warnings that arose in the cluster. Those about the manifest were printed when it was read. */
  warningsOf?: (object: T) => string[];
}

/** Makes a function that prints a line for each change of phase or message, and each warning once. */
export function progressPrinter<T extends Stored>(
  startedAt: number,
  { isTrouble = () => false, warningsOf = conditionWarnings }: ProgressStyle<T> = {},
): (object: T) => void {
  const warned = new Set<string>();
  let shown = "";
  return (object) => {
    const { metadata, status } = object;
    const outdated = status?.conditions?.find(({ type }) => type === outdatedCondition)?.message;
    const warnings = [...warningsOf(object), ...(outdated && outdated !== status?.message ? [outdated] : [])];
    for (const warning of warnings.filter((text) => !warned.has(text))) {
      warned.add(warning);
      printStderr(`${metadata.name}: warning: ${warning}`);
    }
    if (!status?.phase || shown === `${status.phase} ${status.message}`) return;
    shown = `${status.phase} ${status.message}`;
    const elapsed = paint(
      "dim",
      `${((Date.now() - startedAt) / 1000).toFixed(1).padStart(5)}s`,
      process.stderr,
    );
    const phase = paint(
      isTrouble(object) ? "red" : phaseStyle(status.phase),
      status.phase.padEnd(9),
      process.stderr,
    );
    process.stderr.write(`${elapsed}  ${metadata.name}  ${phase}  ${printable(status.message ?? "")}\n`);
  };
}

/** Prints an object's progress until it is done, then its result if it has one, and then its last status. */
export async function followProgress<T extends Stored>(
  kind: Resource<T>,
  object: T,
  { client, signal, startedAt, onChange }: FollowOptions,
  {
    isDone = hasFinished,
    showResult,
  }: { isDone?: (object: T) => boolean; showResult?: (last: T) => Promise<void> },
): Promise<T> {
  const show = progressPrinter(startedAt);
  const last = await watchUntil(client, kind, object, {
    signal,
    isDone,
    onChange: (seen) => {
      onChange(seen);
      if (!isDone(seen)) show(seen);
    },
  });
  await showResult?.(last);
  show(last);
  return last;
}
