import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { expect, it } from "vitest";
import { textOf } from "../../../test/support/properties.ts";
import output from "./output.sh";

/** Runs `steps` with each text in turn as `$text`, all in one bash, and returns what they print for each. */
function outputsOf(steps, texts) {
  const script = `${output}\nfor text; do secrets=(); ${steps}; printf '\\0'; done`;
  return execFileSync("bash", ["-c", script, "bash", ...texts], { encoding: "utf8" })
    .split("\0")
    .slice(0, -1);
}

const sample = (arbitrary) => fc.sample(arbitrary, { seed: 1, numRuns: 200 });
const characters = [..."Z9*?[]\\$&@:=%é"];
const word = (length) =>
  fc.oneof(
    textOf(characters, 6, length).map((text) => ({ text, quote: "" })),
    textOf([...characters, " ", "'"], 6, length).map((text) => ({ text, quote: '"' })),
    textOf([...characters, " ", '"'], 6, length).map((text) => ({ text, quote: "'" })),
  );
const written = ({ text, quote }) => quote + text + quote;

it("a line splits into the words that it was written from", () => {
  const cases = sample(fc.tuple(fc.array(word(1), { minLength: 1 }), textOf([" ", "\t"], 2, 1)));
  const lines = cases.map(([words, gap]) => words.map(written).join(gap));
  expect(outputsOf(`split_words "$text"; printf '%s\\n' "\${words[@]}"`, lines)).toEqual(
    cases.map(([words]) => words.map(({ text }) => `${text}\n`).join("")),
  );
});

it("a password is masked whatever it holds, and however its option is written", () => {
  const option = fc.constantFrom("-p ", "-p=", "-p", "--password ", "--password=");
  const cases = sample(fc.tuple(option, word(3))).filter(
    ([option, { text }]) => option !== "-p" || !text.startsWith("="),
  );
  const line = (option, password) => `user create bob ${option}${written(password)} -g admin`;
  const lines = cases.map(([option, password]) => line(option, password));
  expect(outputsOf('collect_secrets "$text"; log_line "$text"', lines)).toEqual(
    cases.map(([option, { quote }]) => `${line(option, { text: "***", quote })}\n`),
  );
});
