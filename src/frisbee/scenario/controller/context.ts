import type { Cache } from "../../../controller/cache.ts";
import { ownChild } from "../../../controller/children.ts";
import type { Dependency } from "../../../controller/dependency-watch.ts";
import type { Setup } from "../../../controller/reconciler.ts";
import type { KubeObject } from "../../../kube/objects.ts";
import type { Resource } from "../../../kube/resources.ts";
import { timeAfter, type WaitError } from "../../errors.ts";
import type { Trigger } from "../../triggers/compile.ts";
import type { QueryPoller } from "../../triggers/prometheus.ts";
import { childName } from "../api/children.ts";
import type { Action, ScenarioSpec } from "../api/spec.ts";
import type { ScenarioStatus, StoredScenario } from "../api/status.ts";
import { stepTypeOf } from "../api/step-types.ts";
import type { Step } from "../api/steps.ts";

export interface State {
  pollers: Map<string, QueryPoller>;
  /** When this process first saw the Scenario, if another process had begun it. Otherwise the time is 0. */
  inheritedAt?: number;
  /** Each action's compiled `assert`, by the action's name. */
  assertions?: Map<string, Trigger | undefined>;
}

export type Caches = Map<Resource, Cache<KubeObject>>;

/**
 * One pass over a Scenario. The functions of the pass change the records in `steps`, which are a copy of the stored
 * ones.
 */
export interface ScenarioPass extends Setup {
  object: StoredScenario;
  spec: ScenarioSpec;
  state: State;
  caches: Caches;
  steps: Step[];
  /** How many children all the actions have, which sets each one's share of the status. */
  childCount: number;
  /** Why nothing may start or be removed just now, if nothing may. */
  pauseReason?: string;
  failure?: ScenarioStatus["failure"];
  /** The times at which another pass is needed, and the objects whose change calls for one. */
  wakeUps: { times: (number | undefined)[]; dependencies: Dependency[] };
}

/** The child that this Scenario has for one point of an action, of whichever attempt. */
export function childAt(
  { caches, object }: Pick<ScenarioPass, "caches" | "object">,
  action: Action,
  index: number,
): KubeObject | undefined {
  const type = stepTypeOf(action);
  return type && ownChild(caches.get(type.resource)!, object, childName(object, action, index));
}

/** Notes what a step waits for, and arranges a pass for when that may have changed. */
export function noteWait(
  { wakeUps, now }: ScenarioPass,
  { record }: Step,
  { message, until }: WaitError,
): void {
  record.message = message;
  wakeUps.times.push(timeAfter(until, now()));
  wakeUps.dependencies.push(...(until.dependencies ?? []));
}
