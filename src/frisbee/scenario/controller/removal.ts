import { inBatches } from "../../../controller/await-all.ts";
import { BlockedError } from "../../../controller/blocked.ts";
import { createChild } from "../../../controller/children.ts";
import { isOwnedBy } from "../../../controller/ownership.ts";
import { ignoring } from "../../../kube/errors.ts";
import { timestamp } from "../../../kube/objects.ts";
import { shortName } from "../../../schema/fields.ts";
import { virtualObjects } from "../../call/api/virtual-object.ts";
import { childMetadata, isActive } from "../../children.ts";
import { labels } from "../../names.ts";
import { attemptOf, childName } from "../api/children.ts";
import { pointCount } from "../api/matrix.ts";
import { hasStepEnded, mustBeRemoved, scenarios } from "../api/status.ts";
import { stepTypeOf } from "../api/step-types.ts";
import type { Step } from "../api/steps.ts";
import { stepNamed } from "../api/steps.ts";
import type { ScenarioPass } from "./context.ts";
import { childAt } from "./context.ts";
import { endStep, hasTooManyFailures, observeStep } from "./observe.ts";

/** Whether a child that was stopped has yet to go. */
export function hasStoppedChild(pass: ScenarioPass, { action, record }: Step): boolean {
  return !!record.children?.some((child, index) => mustBeRemoved(child) && childAt(pass, action, index));
}

/**
 * Deletes the children that were stopped or are to be replaced. The stored status must already say so. Each child stays
 * until its pods have stopped or its fault is lifted, so a step that waits for it to go never meets any part of it.
 */
export async function removeChildren(
  pass: Pick<ScenarioPass, "client" | "caches" | "object">,
  steps: Step[],
): Promise<void> {
  for (const { action, record } of steps) {
    const unwanted = Array.from({ length: pointCount(action) }, (_, index) => {
      const known = record.children?.[index] ?? {};
      if (known.phase && !mustBeRemoved(known)) return [];
      const child = childAt(pass, action, index);
      if (!child || child.metadata.deletionTimestamp) return [];
      return hasStepEnded(record) || attemptOf(child) <= (known.attempts ?? 0) ? [child] : [];
    });
    await inBatches(unwanted.flat(), (child) =>
      pass.client.deleteInForeground(stepTypeOf(action)!.resource, child),
    );
  }
}

/** Leaves the VirtualObject by which Frisbee's users see that something was deleted. */
async function recordDeletion({ client, object }: ScenarioPass, name: string): Promise<void> {
  const own = {
    ...object.metadata.labels,
    [labels.scenario]: shortName(object.metadata.name),
    [labels.component]: "SUT",
  };
  const metadata = { ...childMetadata(scenarios, object, name, own), finalizers: undefined };
  const child = { kind: virtualObjects, object: { metadata, spec: {} } };
  // Two Scenarios in one namespace may have Delete actions of the same name. The first keeps the VirtualObject, and
  // each Scenario's status has its own record.
  const created = await createChild(client, object, child).catch((error: unknown) => {
    if (!(error instanceof BlockedError)) throw error;
  });
  const status = { phase: "Success", reason: "VExecSuccess", message: "deleted" };
  if (created)
    await client
      .patch(virtualObjects, { ...metadata, subresource: "status" }, { status })
      .catch(ignoring(404));
}

/** Reads the targets of a Delete from the API server, since one may just have failed, which a cache does not show yet. */
async function refreshTargets(pass: ScenarioPass, targets: Step[]): Promise<void> {
  const { client, object } = pass;
  for (const step of targets.filter(({ record }) => isActive(record))) {
    const labelSelector = `${labels.action}=${step.action.name}`;
    const all = await client.list(stepTypeOf(step.action)!.resource, {
      namespace: object.metadata.namespace,
      labelSelector,
    });
    const own = new Map(
      all.filter((child) => isOwnedBy(child, object)).map((child) => [child.metadata.name, child]),
    );
    observeStep(pass, step, (index) => own.get(childName(object, step.action, index)));
  }
}

/** Takes a Delete action one step further. It ends once its targets are gone. */
export async function advanceDeletion(pass: ScenarioPass, step: Step): Promise<void> {
  const { action, record } = step;
  const { now, steps } = pass;
  const targets = (action.delete?.jobs ?? []).map((name) => stepNamed(steps, name));
  if (record.phase === "Pending") {
    const unstarted = targets.find((target) => target.record.phase === "Waiting");
    if (unstarted)
      return endStep(
        step,
        "Failed",
        `${unstarted.action.name} cannot be deleted, since it has not started: it ${unstarted.record.message ?? "comes later"}`,
        now(),
      );
    await refreshTargets(pass, targets);
    // A target that is about to fail is not deleted, so that its failure is recorded.
    const live = targets.filter((target) => isActive(target.record));
    for (const target of live) {
      if (hasTooManyFailures(target)) endStep(target, "Failed", target.record.message ?? "", now());
      else endStep(target, "Deleted", `deleted by ${action.name}`, now());
    }
    Object.assign(record, { phase: "Running", startTime: timestamp(now()) });
  }
  const left = targets.find((target) => hasStoppedChild(pass, target));
  if (left) return void (record.message = `waiting for ${left.action.name} to stop`);
  const deleted = targets
    .filter((target) => target.record.phase === "Deleted")
    .map((target) => target.action.name);
  await inBatches([action.name, ...deleted.map((name) => `${action.name}-${name}`)], (name) =>
    recordDeletion(pass, name),
  );
  endStep(
    step,
    "Success",
    deleted.length > 0 ? `deleted ${deleted.join(", ")}` : "nothing was left to delete",
    now(),
  );
}
