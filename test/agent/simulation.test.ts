import { describe, expect, it, onTestFinished } from "vitest";
import { Judge } from "../../src/agent/decide/judge.ts";
import { Lead } from "../../src/agent/decide/lead.ts";
import { Member } from "../../src/agent/decide/member.ts";
import { LeadNotices } from "../../src/agent/decide/notices.ts";
import { Admission } from "../../src/agent/link/greeting.ts";
import { Link } from "../../src/agent/link/link.ts";
import { simulate } from "./simulation/world.ts";

/** `MUSTER_TEST_SEEDS` is one seed, whose trace is then printed, or a range. */
const [firstSeed, lastSeed = firstSeed] = (process.env.MUSTER_TEST_SEEDS ?? "1-500").split("-").map(Number);

it(`Muster keeps its promises in the schedules of the seeds ${firstSeed} to ${lastSeed}`, {
  timeout: 0,
}, () => {
  for (let seed = firstSeed; seed <= lastSeed; seed++) {
    const { problem, trace } = simulate(seed);
    if (problem)
      throw new Error(`seed ${seed}: ${problem.message}\n\n${trace}\n\nseed ${seed}: ${problem.message}`, {
        cause: problem,
      });
    if (firstSeed === lastSeed) console.log(String(trace));
  }
});

it("a seed fixes its schedule, and the schedules reach every kind of ending in every style", () => {
  expect(String(simulate(7).trace)).toBe(String(simulate(7).trace));
  const missing = new Set(
    ["direct", "launcher", "script", "elastic"].flatMap((style) =>
      ["success", "failure", "BackoffLimitExceeded", "waits"].map((outcome) => `${style} ${outcome}`),
    ),
  );
  for (let seed = 1; seed <= 5000 && missing.size > 0; seed++) {
    const { style, outcome } = simulate(seed);
    missing.delete(`${style} ${outcome}`);
  }
  expect([...missing]).toEqual([]);
});

/** Replaces a method. `change` gets the real method, bound to its object, and then the arguments. */
function plant(Class, method, change) {
  const real = Class.prototype[method];
  Class.prototype[method] = function (...args) {
    return change(real.bind(this), ...args);
  };
  onTestFinished(() => void (Class.prototype[method] = real));
}

/** Changes one type of what the members tell the judge. */
const mishear = (type, change) => () =>
  plant(Judge, "handle", (handle, event, now) =>
    handle(
      event.event?.type === type ? { ...event, event: { ...event.event, ...change(event.event) } } : event,
      now,
    ),
  );

const changeActions = (Class, change) => () =>
  plant(Class, "handle", (handle, ...args) => handle(...args).flatMap(change));

describe("the simulation catches a planted fault:", () => {
  it.each([
    [
      "a stopped task that exits with 0 counts as a success",
      mishear("ended", ({ code }) => (code === 0 ? { cause: "own" } : {})),
      /not really succeeded/,
    ],
    [
      "a task that the lead has stopped is blamed",
      mishear("ended", ({ cause }) => (cause === "lead" ? { cause: "own" } : {})),
      /is blamed/,
    ],
    [
      "the judge takes a pod that has begun to stop for one that has stopped",
      changeActions(Member, (action) =>
        action.message?.event?.type === "stopping"
          ? ["stopped", "cleared"].map((type) => ({
              ...action,
              message: { ...action.message, event: { type } },
            }))
          : action,
      ),
      /starts while/,
    ],
    [
      "the lead never hears that a pod has gone",
      () => plant(Judge, "handle", (handle, event, now) => (event.type === "gone" ? [] : handle(event, now))),
      /never ends/,
    ],
    ["the lead names no wait", () => plant(LeadNotices, "current", () => ({})), /does not say so/],
    [
      "every failure is taken for a loss",
      changeActions(Lead, (action) => {
        if (action.verdict?.outcome === "failure") action.verdict.outcome = "lost";
        return action;
      }),
      /run again/,
    ],
    [
      "attempts are not counted",
      changeActions(Lead, (action) => (action.type === "begin" ? { ...action, attempt: 1 } : action)),
      /counted as 1/,
    ],
    [
      "a task is signalled twice",
      changeActions(Member, (action) => (action.type === "signal" ? [action, action] : action)),
      /second signal/,
    ],
    [
      "a task is killed as soon as it is signalled",
      changeActions(Member, (action) =>
        action.type === "signal" ? [action, { ...action, type: "kill" }] : action,
      ),
      /to save its state/,
    ],
    [
      "a link sends again what had arrived",
      () => plant(Link, "attach", (attach, carrier, _, now) => attach(carrier, 0, now)),
      /out of turn/,
    ],
    [
      "a link takes what was on its way for delivered",
      () => plant(Link, "attach", (attach, carrier, _, now) => attach(carrier, Infinity, now)),
      /out of turn|are missing/,
    ],
    ["a link has no flow control", () => plant(Link, "hasRoom", () => true), /holds \d+ bytes/],
    [
      "a cut connection ends the link",
      () =>
        plant(Admission, "answer", (answer, hello, ...rest) =>
          answer({ ...hello, link: undefined }, ...rest),
        ),
      /although nothing was lost/,
    ],
  ])("%s", (_, plantFault, symptom) => {
    plantFault();
    let message = "";
    for (let seed = 1; seed <= 5000 && !symptom.test(message); seed++)
      message = simulate(seed).problem?.message ?? "";
    expect(message).toMatch(symptom);
  });
});
