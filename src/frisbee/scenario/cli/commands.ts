import type { Commands, Registry, Sweeper } from "../../../commands.ts";
import { output, withConnectionOptions } from "../../../terminal/options.ts";
import { maximumPoints } from "../api/spec.ts";
import { resumeAnnotation, type StoredScenario, scenarios } from "../api/status.ts";

function addInspectCommands({ program, action }: Registry): void {
  withConnectionOptions(program.command("report"))
    .description("print a Scenario's steps, times, outcomes and outputs; html has a timeline and plots")
    .argument("<name>", "a Scenario")
    .addOption(output().choices(["table", "json", "csv", "junit", "html"]).default("table"))
    .action(
      action(
        () => import("./report/command.ts"),
        ({ report }) => report,
      ),
    );
}

const sweeper: Sweeper = {
  maximumPoints,
  manifestOf({ kind, metadata, spec }, { matrix, concurrency }) {
    const action = {
      name: "run",
      action: kind,
      matrix,
      concurrency,
      failFast: false,
      [kind.toLowerCase()]: spec,
    };
    return { apiVersion: scenarios.apiVersion, kind: scenarios.kind, metadata, spec: { actions: [action] } };
  },
};

export const scenarioCommands: Commands<StoredScenario> = {
  sections: { inspect: addInspectCommands },
  sweeper,
  // A Scenario that has failed goes on from the steps that did not succeed.
  async resume(target, { upload }) {
    if (target.object.status?.phase !== "Failed" || upload) return false;
    const annotations = { [resumeAnnotation]: new Date().toISOString() };
    await target.restart({ metadata: { annotations }, spec: { suspend: null } }, "resumed");
    return true;
  },
};
