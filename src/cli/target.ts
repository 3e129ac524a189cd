import { batchWorkload } from "../kinds/batch/cli/view.ts";
import { callWorkload } from "../kinds/call/cli/view.ts";
import { miniClusterWorkload } from "../kinds/minicluster/cli/view.ts";
import { serviceWorkload } from "../kinds/service/cli/view.ts";
import type { Client } from "../kube/client.ts";
import { hasStatus } from "../kube/errors.ts";
import { InputError } from "../terminal/errors.ts";
import type { Stored, View } from "../terminal/view.ts";

/** In the order in which a bare name is looked up. */
export const workloads: View[] = [miniClusterWorkload, callWorkload, batchWorkload, serviceWorkload];

function answersTo({ resource: { kind, plural, apiVersion }, shortName }: View, word: string): boolean {
  const names = [kind.toLowerCase(), plural, shortName ?? plural];
  return names.some((name) => [name, `${name}.${apiVersion.split("/")[0]}`].includes(word.toLowerCase()));
}

/** Tries each kind, and passes over those that the cluster does not serve or we may not see, unless all are such. */
export async function forEachServed<T>(candidates: View[], read: (view: View) => Promise<T>): Promise<T[]> {
  const outcomes = await Promise.allSettled(candidates.map(read));
  const errors = outcomes.flatMap((outcome) =>
    outcome.status === "rejected" ? [outcome.reason as Error] : [],
  );
  const fatal =
    errors.length === candidates.length ? errors[0] : errors.find((error) => !hasStatus(error, 403, 404));
  if (fatal) throw fatal;
  return outcomes.flatMap((outcome) => (outcome.status === "fulfilled" ? [outcome.value] : []));
}

/** The object that `KIND/NAME` or `NAME` means. */
export async function findTarget(
  client: Client,
  namespace: string,
  target: string,
  among = workloads,
): Promise<{ view: View; object: Stored }> {
  const [name = "", kind, ...rest] = target.split("/").reverse();
  if (!name || rest.length > 0) throw new InputError(`"${target}" is neither KIND/NAME nor NAME`);
  const candidates = among.filter((view) => kind === undefined || answersTo(view, kind));
  const kindsOf = (some: View[]): string =>
    new Intl.ListFormat("en-GB", { type: "disjunction" }).format(some.map(({ resource }) => resource.kind));
  if (candidates.length === 0)
    throw new InputError(`unknown kind "${kind}"; use ${kindsOf(among).toLowerCase()}`);
  const [found] = (
    await forEachServed(candidates, async (view) => {
      // A list, since it tells a missing CRD from a missing object.
      const objects = await client.list(view.resource, {
        namespace,
        fieldSelector: `metadata.name=${name}`,
      });
      return objects.map((object) => ({ view, object }));
    })
  ).flat();
  if (!found) throw new Error(`there is no ${kindsOf(candidates)} ${name} in the namespace ${namespace}`);
  return found;
}
