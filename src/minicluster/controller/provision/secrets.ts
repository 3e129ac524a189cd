import { ignoring } from "../../../kube/errors.ts";
import { secrets } from "../../../kube/resources.ts";
import type { Plan } from "../../plan/plan.ts";
import { prerequisites } from "../children/all.ts";
import type { Context } from "../context.ts";
import type { WarningEvent } from "../status/progress.ts";

/** Creates a Secret of the runtime's again, if the kubelet's Event says that a pod cannot mount it. */
export async function restoreSecrets({ client }: Context, plan: Plan, event: WarningEvent): Promise<void> {
  for (const { kind, object } of prerequisites(plan)) {
    if (kind === secrets && event.message.includes(`"${object.metadata.name}" not found`))
      await client.create(kind, object).catch(ignoring(409));
  }
}
