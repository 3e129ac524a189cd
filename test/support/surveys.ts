import { once } from "node:events";
import { readFileSync } from "node:fs";
import { machine } from "node:os";
import { onTestFinished } from "vitest";
import { LeadLine } from "../../src/minicluster/cli/tasks/lead-line.ts";
import { findDifferences } from "../../src/protocol/tasks/differences.ts";
import { agentFolder } from "./local-pod.ts";
import { until } from "./until.ts";

/** Whether the host runs under QEMU, where it can neither trace a process nor tell its own program from another. */
export const isHostEmulated = readFileSync(`${agentFolder}/host-${machine()}`).includes("qemu-aarch64");

/** The CLI's connection to a lead on this machine. `until` surveys it until a survey passes a test, and resolves with that one. */
export function lineTo(lead) {
  const line = new LeadLine((stdin, onStdout) => {
    const bridge = lead.exec("bridge");
    stdin.pipe(bridge.stdin).on("error", () => undefined);
    bridge.stdout.on("data", onStdout);
    return once(bridge, "close");
  });
  onTestFinished(() => line.close());
  return Object.assign(line, {
    async until(check, options) {
      let survey;
      await until(async () => check((survey = await line.survey(options))), 60).catch((error) => {
        throw new Error(`${error.message}; the last survey was ${JSON.stringify(survey)}`);
      });
      return survey;
    },
  });
}

/** Why each task that differs does so, by its number. */
export function differencesIn({ tasks }) {
  return Object.fromEntries([...findDifferences(tasks)].map(([{ task }, reason]) => [task, reason]));
}
