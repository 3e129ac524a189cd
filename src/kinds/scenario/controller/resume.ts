import { needsOf } from "../api/graph.ts";
import type { StepRecord } from "../api/status.ts";
import { countsAsSuccess } from "../api/status.ts";
import type { Step } from "../api/steps.ts";
import { stepNamed } from "../api/steps.ts";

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
      if (!rerun.has(action.name)) continue;
      // An action that needs a server cannot run again without it.
      const servers = needsOf(action).filter(
        ({ relation }) => relation === "running" || relation === "ready",
      );
      const deleted = (action.delete?.jobs ?? []).filter(
        (name) => stepNamed(steps, name).record.phase === "Deleted",
      );
      for (const { name } of servers) if (!stepNamed(steps, name).record.oneShot) rerun.add(name);
      for (const name of deleted) rerun.add(name);
      for (const other of steps)
        if (other.action.delete?.jobs.includes(action.name)) rerun.add(other.action.name);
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
