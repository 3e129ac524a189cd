import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { transitions } from "./life.ts";

it("the architecture page has the table of states that the agent has", () => {
  const page = readFileSync("docs/architecture.md", "utf8");
  const rows = [...page.matchAll(/^\| `(\w+)` \|.*\| (.*) \|$/gm)].flatMap(([, state, moves]) =>
    [...moves.matchAll(/`(\w+)` → `(\w+)`/g)].map(([, event, next]) => [state, event, next]),
  );
  const table = Object.entries(transitions).flatMap(([state, moves]) =>
    Object.entries(moves).map((move) => [state, ...move]),
  );
  expect(rows).toEqual(table);
});
