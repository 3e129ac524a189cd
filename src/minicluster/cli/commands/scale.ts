import type { Services } from "../../../commands.ts";
import { InputError } from "../../../terminal/errors.ts";
import type { ConnectionFlags } from "../../../terminal/options.ts";
import { miniClusters, storedSpecOf } from "../../api/minicluster.ts";
import { planFor } from "../../plan/plan.ts";

export async function scale(
  services: Services,
  name: string,
  count: number | undefined,
  flags: ConnectionFlags & { replicas?: number },
): Promise<void> {
  const size = count ?? flags.replicas;
  if (size === undefined) throw new InputError("give the number of pods, as in `muster scale NAME 4`");
  const target = await services.find(miniClusters, name, flags);
  const cluster = target.object;
  const { traits, spec } = planFor({ ...cluster, spec: storedSpecOf(cluster) });
  if (!traits.honours.includes("resize"))
    throw new InputError(`with runtime: ${spec.runtime} the size cannot change; run it again with --replace`);
  const [least, most] = [spec.minSize || 1, cluster.status?.maximumSize || spec.maxSize || size];
  if (size < least || size > most)
    throw new InputError(
      `${cluster.metadata.name} can have ${least} to ${most} pods, by its minSize and maxSize`,
    );
  await target.edit({ size }, "scaled");
}
