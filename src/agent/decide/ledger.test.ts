import { expect, it } from "vitest";
import { describeClashes, Ledger } from "./ledger.ts";

/** A change of the path `f` to this content, or its removal. */
const to = (digest, fields) => ({
  path: "f",
  entry: digest ? { kind: "file", digest, size: 1, mode: 0o644, modifiedAt: 0 } : { kind: "removed" },
  ...fields,
});

const touched = (digest) => to(digest, { keepsContent: true });

/** A ledger with three workers, which have all been given `f` with the content `given`. */
function ledgerOfThree() {
  const ledger = new Ledger();
  ledger.record(to("given"));
  for (const rank of [1, 2, 3]) {
    ledger.admit(rank);
    ledger.noteGiven(rank, []);
  }
  return ledger;
}

/** Rules on one change of each of some workers, and describes the ruling. */
function rule(ledger, changes) {
  const byRank = new Map(Object.entries(changes).map(([rank, change]) => [Number(rank), [change]]));
  const { agreements, clashes, overruled } = ledger.rule(byRank);
  for (const { change, ranks } of agreements) ledger.record(change, ranks);
  return [
    ...agreements.map(({ change, ranks }) => `take ${change.entry.digest ?? "removal"} from ${ranks}`),
    ...clashes.map(({ ranks }) => `clash of ${ranks}`),
    ...[...overruled.keys()].map((rank) => `overrule ${rank}`),
  ].join("; ");
}

const owed = (ledger) => [1, 2, 3].filter((rank) => ledger.owedTo(rank).length > 0);

it.each([
  ["one worker's change is taken", undefined, { 2: to("a") }, "take a from 2"],
  ["the same content is no clash", undefined, { 1: to("a"), 3: to("a") }, "take a from 1,3"],
  ["nor is it with the lead", to("a"), { 1: to("a") }, "take a from 1"],
  ["workers clash", undefined, { 1: to("a"), 2: to("a"), 3: to("b") }, "clash of 1,2,3"],
  ["a worker clashes with the lead", to("a"), { 2: to("b") }, "clash of 0,2"],
  ["a removal clashes with a change", to(undefined), { 2: to("b") }, "clash of 0,2"],
  ["two removals agree", to(undefined), { 2: to(undefined) }, "take removal from 2"],
  ["a new time alone is taken", undefined, { 1: touched("given") }, "take given from 1"],
  ["it gives way to the lead's content", to("a"), { 1: touched("given") }, "overrule 1"],
  ["and to a worker's", undefined, { 1: touched("given"), 2: to("a") }, "take a from 2; overrule 1"],
  ["the lead's new time gives way too", touched("given"), { 1: to("a") }, "take a from 1"],
])("%s", (_, ofLead, ofWorkers, ruling) => {
  const ledger = ledgerOfThree();
  if (ofLead) ledger.record(ofLead);
  expect(rule(ledger, ofWorkers)).toBe(ruling);
});

it("a change is owed to the workers that did not make it, until they have been given it", () => {
  const ledger = ledgerOfThree();
  expect(owed(ledger)).toEqual([]);
  rule(ledger, { 2: to("a") });
  expect(owed(ledger)).toEqual([1, 3]);
  ledger.noteGiven(1, []);
  expect(owed(ledger)).toEqual([3]);
  expect(rule(ledger, { 1: to("b") })).toBe("take b from 1");
});

it("a worker that has held a change back is still owed it, and clashes with the pod that made it", () => {
  const ledger = ledgerOfThree();
  rule(ledger, { 2: to("a") });
  ledger.noteGiven(1, ["f"]);
  expect(owed(ledger)).toEqual([1, 3]);
  expect(rule(ledger, { 1: to("b") })).toBe("clash of 1,2");
});

it("a file that was taken half written does not clash with the whole of it", () => {
  const ledger = ledgerOfThree();
  rule(ledger, { 1: to("half") });
  expect(rule(ledger, { 1: to("whole"), 2: to("whole") })).toBe("take whole from 1,2");
});

it("a new worker is owed the latest of every change", () => {
  const ledger = ledgerOfThree();
  rule(ledger, { 1: to("a") });
  ledger.admit(1);
  expect(ledger.owedTo(1)).toEqual([to("a")]);
});

it("the message of a clash stays one short line", () => {
  const clashes = [
    { path: "a\nb", ranks: [0, 1, 2, 3, 4] },
    { path: "c", ranks: [0, 1] },
  ];
  expect(describeClashes(clashes, "c")).toMatch(
    /^pods c-0, c-1, c-2 and 2 more changed "a\\nb" differently, and 1 more of the files clash too; /,
  );
});
