import { expect, it } from "vitest";
import { isSelected, parseSelector } from "./label-selector.ts";

const labels = { team: "cfd", "example.org/tier": "low", blank: "" };

it.each([
  ["team=cfd", true],
  ["team == cfd , example.org/tier", true],
  ["team=cfd,absent", false],
  ["team!=cfd", false],
  ["absent!=x", true],
  ["team in (md, cfd),!absent", true],
  ["team notin (md,cfd)", false],
  ["blank=", true],
  ["team=", false],
  ["constructor", false],
])("the selector %s means what it does to kubectl", (text, isChosen) => {
  expect(isSelected(parseSelector(text), labels)).toBe(isChosen);
});

it.each(["", " ", ",", "team=cfd,", "=cfd", "team=a b", "team in cfd", "team in (a", "!team=cfd", "n>1"])(
  "the selector %j is refused",
  (text) => expect(() => parseSelector(text)).toThrow(/empty selector|is none of/),
);
