import { descendantsOf, needsOf } from "../api/graph.ts";
import type { StepRecord } from "../api/status.ts";
import { countsAsSuccess } from "../api/status.ts";
import type { Step } from "../api/steps.ts";
import { stepNamed } from "../api/steps.ts";

/**
 * The actions that depend on a server, if any of them injects a fault. They all run again with a new server, or a check
 * could pass only because that server never had the fault.
 */
function faultExperimentAfter(
  { name, service, cluster, minicluster }: Step["action"],
  steps: Step[],
): Step["action"][] {
  if (!(service ?? cluster ?? minicluster)) return [];
  const later = descendantsOf(
    steps.map(({ action }) => action),
    name,
  );
  return later.some(({ chaos, cascade }) => chaos ?? cascade) ? later : [];
}

/**
 * What must run again with an action: the servers that it needs, what it deleted, what deletes it, and the faults and
 * checks that depend on it.
 */
function rerunWith(action: Step["action"], steps: Step[]): string[] {
  const recordOf = (name: string): StepRecord => stepNamed(steps, name).record;
  const servers = needsOf(action)
    .filter(({ relation, name }) => ["running", "ready"].includes(relation) && !recordOf(name).oneShot)
    .map(({ name }) => name);
  const deleted = (action.delete?.jobs ?? []).filter((name) => recordOf(name).phase === "Deleted");
  const deleters = steps.filter((other) => other.action.delete?.jobs.includes(action.name));
  return [
    ...servers,
    ...deleted,
    ...[...deleters.map((other) => other.action), ...faultExperimentAfter(action, steps)].map(
      ({ name }) => name,
    ),
  ];
}

/**
 * The actions that run again when a Scenario is resumed: those that did not succeed or broke their assertion, those
 * that cleaned up after any of these, and whatever such a clean-up deleted.
 */
function namesToRerun(steps: Step[]): Set<string> {
  const rerun = new Set(
    steps
      .filter(({ record }) => !countsAsSuccess(record) || record.assertion === "Broken")
      .map(({ action }) => action.name),
  );
  for (let before = 0; before < rerun.size; ) {
    before = rerun.size;
    for (const { action } of steps) {
      if (action.depends?.finished?.some((name) => rerun.has(name))) rerun.add(action.name);
      const others = rerun.has(action.name) ? rerunWith(action, steps) : [];
      for (const name of others) rerun.add(name);
    }
  }
  return rerun;
}

/** The records to go on from. `fresh` are those of a Scenario that has not started, and `earlier` is the failed run. */
export function resumedRecords(fresh: StepRecord[], earlier: Step[]): StepRecord[] {
  const rerun = namesToRerun(earlier);
  return fresh.map((blank) => {
    const record = earlier.find(({ action }) => action.name === blank.name)?.record;
    if (!record || (record.system && record.phase === "Running")) return record ?? blank;
    if (!rerun.has(record.name)) return record;
    // The points of a matrix that succeeded are kept, unless the whole action is to run again.
    const children = record.children?.map((child) =>
      child.phase === "Success" && record.phase !== "Success"
        ? child
        : { attempts: child.attempts, lastFailure: child.message },
    );
    return { ...blank, children };
  });
}
