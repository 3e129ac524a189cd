import { inBatches } from "../../../controller/await-all.ts";
import { createChild } from "../../../controller/children.ts";
import { describeOverdue, listPodsToAwait } from "../../../controller/stopping-pods.ts";
import { headWithin } from "../../../kube/stored-size.ts";
import { shortName } from "../../../schema/fields.ts";
import { endRecord, isActive, messageBudget } from "../../children.ts";
import { TerminalError, toWaitError, WaitError } from "../../errors.ts";
import { expandMacros } from "../../lookup/templates.ts";
import { TemplateError } from "../../template/api/render.ts";
import type { TemplateUse } from "../../templated.ts";
import { attemptOf, childName, childOf } from "../api/children.ts";
import { withFiles } from "../api/files.ts";
import { bodyAt, pointCount, variablesAt } from "../api/matrix.ts";
import type { Action } from "../api/spec.ts";
import type { StepChild } from "../api/status.ts";
import { hasStepEnded } from "../api/status.ts";
import { stepTypeOf } from "../api/step-types.ts";
import type { Step } from "../api/steps.ts";
import type { ScenarioPass } from "./context.ts";
import { childAt, noteWait } from "./context.ts";
import { isCutShort, summarizeStep } from "./observe.ts";
import { usedOutputs } from "./used-outputs.ts";

/*
 * A child runs at most once for each attempt. Its name is fixed, and it is created with a finalizer that stays until
 * the status records it. So a pass that follows a crash finds the child, even if someone has deleted it meanwhile.
 */

/** How many children of one step a pass starts. */
const batchSize = 64;

/** Throws while anything of the last attempt is left, so that two attempts never write the same files at once. */
async function checkLastAttemptGone(pass: ScenarioPass, action: Action, index: number): Promise<void> {
  const { client, object } = pass;
  const name = childName(object, action, index);
  const podLabel = stepTypeOf(action)?.podLabel;
  const left = podLabel
    ? await listPodsToAwait(client, object.metadata.namespace, `${podLabel}=${shortName(name)}`)
    : [];
  if (left.length > 0) {
    const wait = `waiting for the pods of the last attempt of ${name} to stop`;
    const overdue = await describeOverdue(client, left, pass.now());
    throw overdue
      ? new WaitError(`${wait}: ${overdue}`, { delayMs: 10_000 })
      : new WaitError(wait, { delayMs: 1000 });
  }
  if (childAt(pass, action, index))
    throw new WaitError(`waiting for the last attempt of ${name} to be removed`, {});
}

async function create(
  pass: ScenarioPass,
  { action, record }: Step,
  index: number,
  used: Record<string, string>,
): Promise<StepChild> {
  const { client, object, spec, caches } = pass;
  const type = stepTypeOf(action)!;
  const known = record.children?.[index] ?? {};
  const number = (known.attempts ?? 0) + 1;
  if (number > 1) await checkLastAttemptGone(pass, action, index);
  const records = pass.steps.map((step) => step.record);
  let body = withFiles(bodyAt(action, index, type.body), spec, action, { index, number, records });
  // A Cluster and a Cascade expand their own macros.
  if (action.service ?? action.chaos) {
    const use = body as TemplateUse;
    body = { ...use, inputs: await expandMacros(client, object, use.inputs) };
  }
  const viewerData = action.name === "dataviewer" ? { ...spec.testData, globalNamespace: true } : undefined;
  const child = childOf(object, action, {
    index,
    body,
    number,
    isSystem: record.system,
    templates: object.status?.templates ?? {},
    testData: record.system ? viewerData : spec.testData,
    env: { ...used, ...variablesAt(action, index) },
  });
  const created = await createChild(client, object, child).catch((error: unknown) =>
    Promise.reject(toWaitError(error)),
  );
  caches.get(type.resource)?.remember(created);
  if (attemptOf(created) !== number) throw new WaitError("waiting for the last attempt to be removed", {});
  return {
    ...known,
    attempts: number,
    phase: "Pending",
    uid: created.metadata.uid,
    creationTime: created.metadata.creationTimestamp,
  };
}

/** Creates the children of a step that have none yet, as far as its `concurrency` allows. */
export async function launchStep(pass: ScenarioPass, step: Step): Promise<void> {
  const { action, record } = step;
  const { now } = pass;
  const children = record.children ?? [];
  const room = Math.min(batchSize, (action.concurrency ?? Infinity) - children.filter(isActive).length);
  const due = isCutShort(step)
    ? []
    : [...Array(pointCount(action)).keys()]
        .filter((index) => !children[index]?.phase)
        .slice(0, Math.max(0, room));
  if (due.length === 0) return;
  let used: Record<string, string> | undefined;
  let wait: WaitError | undefined;
  await inBatches(due, async (index) => {
    try {
      used ??= usedOutputs(pass.steps, action);
      children[index] = await create(pass, step, index, used);
    } catch (error) {
      if (error instanceof WaitError) return void (wait ??= error);
      if (!(error instanceof TerminalError || error instanceof TemplateError)) throw error;
      const { attempts = 0 } = children[index] ?? {};
      const message = headWithin(error.message, messageBudget(pass.childCount));
      children[index] = endRecord<StepChild>(
        { attempts: attempts + 1 },
        { phase: "Failed", reason: "InvalidSpec", message },
        now(),
      );
    }
  });
  record.children = Array.from(children, (child) => child ?? {});
  summarizeStep(step, now());
  if (wait) noteWait(pass, step, wait);
  // A pass is needed for what is left to start, and for the steps that wait for this one if it has ended.
  if ((!wait && due.length === batchSize) || hasStepEnded(record)) pass.wakeUps.times.push(now());
}
