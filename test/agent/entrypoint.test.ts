import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { expect, it } from "vitest";
import { LineFilter, lineChoice } from "../../src/minicluster/cli/line-filter.ts";
import { LineIndexReader } from "../../src/minicluster/cli/line-index.ts";
import { ranksOf } from "../../src/minicluster/controller/status/ranks.ts";
import { finalPhaseOf } from "../../src/minicluster/controller/status/result.ts";
import { startPod } from "../support/local-pod.ts";
import { planOf } from "../support/plans.ts";
import { exited, job, pod } from "../support/pod-states.ts";

/** Starts a pod behind an ENTRYPOINT that is this shell text. As in a container, its one argument is the start script. */
function behind(entrypoint, main, spec) {
  const prefix = ["bash", "-c", `shift; ${entrypoint}`, "entrypoint"];
  return startPod({ useEntrypoint: true, ...main }, { prefix, spec });
}

it.each([
  'exec "$@"',
  'exec bash -l -c "$@"',
  `exec bash -c '$*' -- "$@"`,
  'exec bash "$@"',
  '"$@" & wait $!',
])("a task has what the ENTRYPOINT exports before it runs %s", async (line) => {
  const main = { args: ["sh", "-c", 'echo "$ACTIVATED $0"; exit 3', "a  *"] };
  const { log, report } = await behind(`export ACTIVATED=yes; ${line}`, main).done;
  expect([log, report]).toMatchObject([expect.stringContaining("yes a  *\n"), { exitCode: 3, agentCode: 3 }]);
});

it("the stop command gives the tasks their signal, and waits until they have used their time", async () => {
  const rawScript = "trap 'sleep 0.5; touch saved; exit' USR1; touch up; sleep 60 & wait";
  const started = behind('"$@"; true', { commands: { rawScript } }, { termination: { signal: "SIGUSR1" } });
  await started.until("up");
  await once(started.exec("stop"), "exit");
  expect(started.has("saved")).toBe(true);
  expect(await started.done).toMatchObject({ code: 0, report: { agentCode: 75 } });
});

it("an agent that starts after the stop command runs no work", async () => {
  const waits = 'mkdir shared/muster; touch up; until [ -e go ]; do sleep 0.05; done; exec "$@"';
  const started = behind(waits, { args: ["touch", "ran"] });
  await started.until("up");
  await once(started.exec("stop"), "exit");
  writeFileSync(started.path("go"), "");
  expect([(await started.done).code, started.has("ran")]).toEqual([75, false]);
});

it("an ENTRYPOINT that clears the variables fails the start", async () => {
  expect((await behind('exec env -i "$@"', { args: ["true"] }).done).report).toMatchObject({
    reason: "StartFailed",
    message: expect.stringMatching(/removed the container's variables.*--no-entrypoint/),
  });
});

it("what the ENTRYPOINT prints is no task's, and the agent's marks are hidden", async () => {
  const main = { useEntrypoint: true, args: ["printf", "one\\ntwo"] };
  const { log, report } = await behind('printf "banner\\nopen "; "$@"; echo " bye"', main).done;
  const shown = (flags) => {
    let text = "";
    const choice = lineChoice(planOf({ containers: [main] }).spec, flags);
    const filter = new LineFilter(choice, (_, bytes) => (text += bytes));
    const reader = new LineIndexReader((line, task) => filter.add(1, line, task));
    for (const line of log.match(/[^\n]*\n/g)) reader.add(Buffer.from(line));
    reader.finish(report.lineIndex);
    return [text, reader.unknownLines, log.replace(choice.hidden, "")];
  };
  const whole = "banner\nopen one\ntwo bye\n";
  expect([shown({}), shown({ task: 0 })]).toEqual([
    [whole, 0, whole],
    ["one\ntwo", 0, whole],
  ]);
});

it("a pod on a node for which there is no host fails the MiniCluster, and says why", async () => {
  const prefix = ["sh", "-c", 'rm scripts/host-*; exec "$@"', "-"];
  const started = startPod({ args: ["true"] }, { prefix });
  const { code } = await started.done;
  const ranks = ranksOf([pod(0, exited(code, started.read("report")), { status: { phase: "Failed" } })]);
  expect(finalPhaseOf(planOf(), job("Failed", "PodFailurePolicy"), ranks)).toMatchObject({
    reason: "StartFailed",
    message: expect.stringMatching(/^rank 0: Muster runs on amd64 and arm64, and this node is \w+; choose/),
  });
});
