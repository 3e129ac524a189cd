import type { Reconciler, Result, Setup } from "../../../controller/reconciler.ts";
import { specToFollow, specToStart } from "../../../controller/spec.ts";
import type { Renderer } from "../../../kind.ts";
import { keyOf } from "../../../kube/objects.ts";
import { parseSpec } from "../../../schema/parse-spec.ts";
import { checkNotBegunByFrisbee } from "../../children.ts";
import {
  blockedPhase,
  conclusiveStatus,
  explainError,
  phaseEvents,
  refuseProblems,
} from "../../jobs/outcome.ts";
import type { Phase } from "../../lifecycle.ts";
import { isFinal } from "../../lifecycle.ts";
import { checkFaultsAllowed } from "../../lookup/faults.ts";
import { finalizers } from "../../names.ts";
import type { ChaosSpec, StoredChaos } from "../api/chaos.ts";
import { chaosObjects, type chaosReasons, chaosSpec } from "../api/chaos.ts";
import { chaosMeshResource, isPodKill, parseFault } from "../api/fault.ts";
import { handOver, meshObjectOf } from "./chaos-mesh.ts";
import type { ChaosPass, Observed } from "./context.ts";
import { killPods } from "./pod-kill.ts";

const reasonByPhase: Record<Phase, keyof typeof chaosReasons> = {
  Pending: "ExactlyOneJobIsPending",
  Running: "ExactlyOneJobIsRunning",
  Success: "ExactlyOneJobIsSuccessful",
  Failed: "ExactlyOneJobIsFailed",
};

async function inject(pass: ChaosPass): Promise<Observed> {
  const { chaos, fault } = pass;
  checkNotBegunByFrisbee(chaos);
  const needsChaosMesh = !isPodKill(fault);
  if (!chaos.status?.lastScheduleTime)
    await checkFaultsAllowed(pass, chaosObjects, chaos, { field: "spec.raw", needsChaosMesh });
  return needsChaosMesh ? handOver(pass) : killPods(pass);
}

async function reconcile(setup: Setup, chaos: StoredChaos, { raw }: ChaosSpec): Promise<Result<StoredChaos>> {
  const { fault, problems } = parseFault(raw, chaos.metadata.namespace);
  refuseProblems(problems);
  try {
    const { phase, message, fields, ...next } = await inject({ ...setup, chaos, fault: fault! });
    const summary = { phase, reason: reasonByPhase[phase], message };
    return { ...next, status: conclusiveStatus({ ...chaos.status, ...fields }, summary, setup.now()) };
  } catch (error) {
    const { summary, ...retry } = explainError(error, setup.now());
    return { ...retry, status: conclusiveStatus(chaos.status ?? {}, summary, setup.now()) };
  }
}

export function createReconciler(setup: Setup): Reconciler<StoredChaos, ChaosSpec, undefined> {
  const { client, watch, now } = setup;
  return {
    objects: watch(chaosObjects, { ownerKey: keyOf }),
    parseSpec: (spec) => parseSpec(chaosSpec, spec),
    newState: () => undefined,
    isFinished: ({ status }) => isFinal(status?.phase),
    reconcile: ({ object, spec }) =>
      reconcile(setup, object, object.status?.lastScheduleTime ? specToFollow(spec) : specToStart(spec)),
    whenBlocked: ({ object }, error) => ({
      status: conclusiveStatus(object.status ?? {}, blockedPhase(error), now()),
    }),
    events: phaseEvents,
    // Deleting the Chaos Mesh object makes Chaos Mesh remove what is left of the fault. If the Chaos is deleted first,
    // garbage collection deletes that object.
    cleanUp: async ({ metadata, spec, status }) => {
      const kind = status?.faultUID && parseFault(spec?.raw, metadata.namespace).fault?.kind;
      if (!kind) return {};
      await client.delete(chaosMeshResource(kind), { metadata: { ...metadata, uid: status.faultUID } });
      return { status: { ...status, faultUID: undefined } };
    },
    upstreamFinalizer: finalizers.chaos,
  };
}

/** The Chaos Mesh object of a fault. A `pod-kill` has none, since Muster deletes the pods itself. */
export const render: Renderer = (chaos) => {
  const { fault } = parseFault((chaos.spec as ChaosSpec).raw, chaos.metadata.namespace);
  return fault && (isPodKill(fault) ? [] : [meshObjectOf(chaos, fault)]);
};
