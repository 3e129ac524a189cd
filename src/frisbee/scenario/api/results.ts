import { workspaceAnnotations } from "../../../workspace/api/names.ts";
import { isFinal } from "../../lifecycle.ts";
import { childName } from "./children.ts";
import { actionsWithFiles } from "./files.ts";
import type { StoredScenario } from "./status.ts";
import { storedSteps } from "./steps.ts";

/** The latest job of each point whose work has begun. */
export function jobsOf(scenario: StoredScenario): { name: string; number: number; hasEnded: boolean }[] {
  const sharing = actionsWithFiles(scenario.spec ?? {}).map(({ name }) => name);
  return storedSteps(scenario)
    .filter(({ action }) => sharing.includes(action.name))
    .flatMap(({ action, record }) =>
      (record.children ?? []).flatMap(({ attempts = 1, phase, startTime, completionTime }, index) =>
        (startTime ?? phase === "Success")
          ? [{ number: attempts, name: childName(scenario, action, index), hasEnded: !!completionTime }]
          : [],
      ),
    );
}

/** Whether the Scenario's temporary workspace, unless that has been deleted, has results that nobody has fetched. */
export function mayHoldResults(scenario: StoredScenario): boolean {
  const { metadata, spec, status } = scenario;
  // A Scenario that is resumed ends at a new time, so an earlier fetch does not count.
  const isFetched =
    isFinal(status?.phase) && metadata.annotations?.[workspaceAnnotations.fetched] === status?.completionTime;
  const keepsResults = !!spec?.transfer?.download?.length && !spec.workspace;
  return keepsResults && !isFetched && jobsOf(scenario).some(({ hasEnded }) => hasEnded);
}
