import { describeOverdue, listPodsToAwait } from "../controller/stopping-pods.ts";
import { pause } from "../kube/backoff.ts";
import type { Client } from "../kube/client.ts";
import { ignoring } from "../kube/errors.ts";
import type { KubeObject } from "../kube/objects.ts";
import { counted } from "../terminal/meter.ts";
import { printStderr } from "../terminal/terminal.ts";
import type { View } from "../terminal/view.ts";

interface Remains {
  hasObject: boolean;
  pods: KubeObject[];
}

/** The first polls of a wait come quickly. Most waits end within them, so no message is printed until they are over. */
const quickPolls = { count: 12, intervalMs: 250 };

async function podsOf(client: Client, { podLabel }: View, { metadata }: KubeObject): Promise<KubeObject[]> {
  if (!podLabel) return [];
  const label = `${podLabel}=${metadata.name}`;
  return (await listPodsToAwait(client, metadata.namespace, label).catch(ignoring(403))) ?? [];
}

const isBeingDeleted = ({ metadata }: KubeObject): boolean => !!metadata.deletionTimestamp;

/**
 * Resolves with true once nothing remains, or with false if `signal` ends the wait. A long wait prints what remains.
 */
async function awaitRemains(
  client: Client,
  name: string,
  look: () => Promise<Remains>,
  signal: AbortSignal,
): Promise<boolean> {
  let lastOverdue: string | undefined;
  for (let polls = 1; ; polls++) {
    const { hasObject, pods } = await look();
    if (!hasObject && pods.length === 0) return true;
    if (signal.aborted) return false;
    const what = pods.length > 0 ? `${counted(pods.length, "pod")} to stop` : "an operator to let it go";
    if (polls === quickPolls.count) printStderr(`${name}: waiting for ${what}`);
    const overdue = polls >= quickPolls.count ? await describeOverdue(client, pods, Date.now()) : undefined;
    if (overdue && overdue !== lastOverdue) printStderr(`${name}: ${overdue}`);
    lastOverdue = overdue;
    await pause(polls < quickPolls.count ? quickPolls.intervalMs : 1000, signal);
  }
}

/** Waits until an object that was deleted has gone, and its pods too. */
export function awaitGone(
  client: Client,
  view: View,
  object: KubeObject,
  signal: AbortSignal,
): Promise<boolean> {
  const { metadata } = object;
  const look = async (): Promise<Remains> => {
    const [found, pods] = await Promise.all([
      client.get(view.resource, metadata),
      podsOf(client, view, object),
    ]);
    // If the name has been taken again, some of the pods may be the new object's.
    return found && found.metadata.uid !== metadata.uid
      ? { hasObject: false, pods: pods.filter(isBeingDeleted) }
      : { hasObject: !!found, pods };
  };
  return awaitRemains(client, metadata.name, look, signal);
}

/** Before an object is created, waits for any stopping pods of an earlier object with the same name. */
export function awaitEarlierPods(
  client: Client,
  view: View,
  object: KubeObject,
  signal: AbortSignal,
): Promise<boolean> {
  const look = async (): Promise<Remains> => ({
    hasObject: false,
    pods: (await podsOf(client, view, object)).filter(isBeingDeleted),
  });
  return awaitRemains(client, `the earlier ${object.metadata.name}`, look, signal);
}
