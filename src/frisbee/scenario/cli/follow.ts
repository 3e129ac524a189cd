import { createLogUpdate } from "log-update";
import { isOwnedBy } from "../../../controller/ownership.ts";
import { pause } from "../../../kube/backoff.ts";
import { ignoring, messageOf } from "../../../kube/errors.ts";
import { awaitExpiry, progressPrinter, watchUntil } from "../../../terminal/progress.ts";
import { print, printable, printStderr } from "../../../terminal/terminal.ts";
import type { FollowOptions, Stored } from "../../../terminal/view.ts";
import { describeStatus, hasFinished } from "../../../terminal/view.ts";
import { childName } from "../api/children.ts";
import type { StoredScenario } from "../api/status.ts";
import { isResumeAsked, mustBeRemoved, scenarios } from "../api/status.ts";
import { stepTypeOf } from "../api/step-types.ts";
import type { Step } from "../api/steps.ts";
import { storedSteps } from "../api/steps.ts";
import { untilDetachable } from "./detach.ts";
import { sendFiles, takeResults } from "./files.ts";
import { drawGraph, drawResults } from "./graph.ts";

/** Prints a line for each change of a step, as for a pipe or a log file. */
function changePrinter(startedAt: number): (scenario: StoredScenario) => void {
  const printers = new Map<string, (step: Stored) => void>();
  return (scenario) => {
    for (const { name, phase, message = "" } of scenario.status?.steps ?? []) {
      if (!printers.has(name)) printers.set(name, progressPrinter(startedAt));
      if (phase !== "Waiting") printers.get(name)?.({ metadata: { name }, status: { phase, message } });
    }
  };
}

/** Keeps the graph drawn at the foot of a terminal. */
function liveGraph(first: StoredScenario): { show: (scenario: StoredScenario) => void; stop: () => void } {
  const update = createLogUpdate(process.stderr, { showCursor: true });
  let latest = first;
  const draw = (): void => update(`${drawGraph(latest, Date.now())}\n${printable(describeStatus(latest))}`);
  const timer = setInterval(draw, 250);
  return {
    show: (scenario) => void (latest = scenario),
    stop: () => {
      clearInterval(timer);
      update.clear();
    },
  };
}

/** The last lines of the first child that failed, which its record has below its cause. */
function lastLines(scenario: StoredScenario): string[] {
  const failure = storedSteps(scenario)
    .flatMap(({ record }) => (record.phase === "Failed" ? (record.children ?? []) : []))
    .find(({ phase }) => phase === "Failed");
  return failure?.message?.split("\n").slice(1) ?? [];
}

/** This process may be the Scenario's controller, so it waits until the children that were stopped are deleted. */
async function awaitRemoval({ client, signal }: FollowOptions, scenario: StoredScenario): Promise<void> {
  const stopped = storedSteps(scenario).filter(({ record }) => record.children?.some(mustBeRemoved));
  const isLeft = async ({ action, record }: Step): Promise<boolean> => {
    const name = childName(scenario, action, record.children?.findLastIndex(mustBeRemoved) ?? 0);
    const child = await client
      .get(stepTypeOf(action)!.resource, { ...scenario.metadata, name })
      .catch(ignoring(403));
    return !!child && isOwnedBy(child, scenario) && !child.metadata.deletionTimestamp;
  };
  for (let polls = 0; polls < 300 && !signal.aborted && !scenario.spec?.suspend; polls++) {
    if (!(await Promise.all(stopped.map(isLeft))).includes(true)) return;
    await pause(100, signal);
  }
}

/** Runs a transfer, and resolves with whether all went well. Otherwise it says why, and how to go on. */
async function transfer(
  options: FollowOptions,
  remedy: string,
  work: () => Promise<boolean>,
): Promise<boolean> {
  const isWhole = await work().catch((error: unknown) => {
    if (!options.signal.aborted) printStderr(`muster: ${messageOf(error)}`);
    printStderr(`muster: ${remedy}`);
    return false;
  });
  if (!isWhole) options.onTransferFailure();
  return isWhole;
}

function uploadFor(scenario: StoredScenario, options: FollowOptions): Promise<boolean> {
  const remedy = `the upload is not complete; \`muster resume ${scenario.metadata.name} --upload PATH\` sends it`;
  return transfer(options, remedy, () =>
    sendFiles(options.client, scenario, options.flags, options.signal).then(() => true),
  );
}

function downloadFor(scenario: StoredScenario, options: FollowOptions): Promise<boolean> {
  const remedy = `the results are kept for \`muster fetch ${scenario.metadata.name}\``;
  return transfer(options, remedy, () =>
    takeResults(options.client, scenario, options.flags, options.signal),
  );
}

function printNextSteps({ metadata: { name }, spec, status }: StoredScenario): void {
  const resume = `resume ${name}${spec?.transfer?.upload ? " --upload PATH" : ""}`;
  const hints = [`logs ${name}`, `report ${name}`, ...(status?.phase === "Failed" ? [resume] : [])];
  printStderr(`Next: ${hints.map((hint) => `\`muster ${hint}\``).join(", ")}`);
}

/** Takes the results of a Scenario that has ended. It then says what to do next, unless the Scenario is about to go. */
async function conclude(scenario: StoredScenario, options: FollowOptions): Promise<void> {
  const { spec, status } = scenario;
  const isTaken = !spec?.transfer?.download?.length || (await downloadFor(scenario, options));
  if (isTaken && spec?.ttlSecondsAfterFinished === 0) await awaitExpiry(scenarios, scenario, options);
  else if (status?.steps && !options.flags.rm) printNextSteps(scenario);
}

export async function followScenario(
  scenario: StoredScenario,
  options: FollowOptions,
): Promise<StoredScenario> {
  const { client, signal, startedAt, isOneOfMany, flags } = options;
  if (flags.upload && !(await uploadFor(scenario, options))) return scenario;
  if (flags.detach) return untilDetachable(scenario, options);
  const live = process.stderr.isTTY && !isOneOfMany ? liveGraph(scenario) : undefined;
  const [showSteps, showWhole] = [live?.show ?? changePrinter(startedAt), progressPrinter(startedAt)];
  const last = await watchUntil(client, scenarios, scenario, {
    signal,
    isDone: (seen) => hasFinished(seen) && !isResumeAsked(seen),
    onChange: (seen) => {
      options.onChange(seen);
      if (isResumeAsked(seen)) return;
      showSteps(seen);
      if (!live && !seen.status?.steps && !hasFinished(seen)) showWhole(seen);
    },
  }).finally(() => live?.stop());
  if (last.status?.steps) print(drawResults(last, Date.now()));
  showWhole(last);
  for (const line of lastLines(last)) printStderr(`  | ${line}`);
  if (!hasFinished(last)) return last;
  await awaitRemoval(options, last);
  await conclude(last, options);
  return last;
}
