import { isOperatorActive } from "../controller/election/other-leases.ts";
import type { Client } from "../kube/client.ts";
import { ignoring } from "../kube/errors.ts";
import { someOf } from "../terminal/names.ts";
import { printStderr } from "../terminal/terminal.ts";
import { addressOf, hasFinished, type Stored } from "../terminal/view.ts";
import type { KindWithView } from "./target.ts";

interface Scope {
  client: Client;
  namespace?: string;
  name?: string;
  isWatching: boolean;
  signal: AbortSignal;
}

/**
 * Makes a function that gives an object of this kind the status to show. Where no operator is known to keep the stored
 * status current, the status is worked out from the object's children. If that cannot be done, a warning says that the
 * status may be stale.
 */
export async function statusRefresher(
  scope: Scope,
  { kind, view }: KindWithView,
  objects: Stored[],
): Promise<(object: Stored) => Stored> {
  const unfinished = objects.filter((object) => !hasFinished(object));
  const namespaces = [...new Set(unfinished.map(({ metadata }) => metadata.namespace ?? ""))];
  const answers = await Promise.all(
    namespaces.map((each) => isOperatorActive(scope.client, each, kind.name)),
  );
  const isServed = new Map(namespaces.map((each, position) => [each, answers[position]]));
  const isUnserved = ({ metadata }: Stored): boolean => isServed.get(metadata.namespace ?? "") === false;
  const isNeeded = scope.isWatching || !answers.every(Boolean);
  const live = isNeeded ? await view.watchStatus?.(scope.client, scope).catch(ignoring(403)) : undefined;
  const stale = live ? [] : unfinished.filter((object) => object.status?.phase && isUnserved(object));
  if (stale.length > 0) {
    const names = someOf(stale.map((object) => addressOf(view.resource, object)));
    printStderr(`muster: no operator is active, so the status of ${names} may be stale`);
  }
  return (stored) => {
    const fresh = live?.(stored) ?? stored;
    // An operator knows more than the children show, so the stored status is kept unless the children contradict it.
    const summaryOf = (object: Stored): string => `${object.status?.phase} ${view.fraction?.(object)}`;
    return isUnserved(stored) || summaryOf(fresh) !== summaryOf(stored) ? fresh : stored;
  };
}
