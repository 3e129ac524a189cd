import { spawnSync } from "node:child_process";
import fc from "fast-check";
import { expect, it } from "vitest";
import { awkwardText } from "../../../../test/support/awkward-text.ts";

/** Runs the real script in bash, in this folder. */
function bash(steps, text) {
  const script = `source ./words.sh; split() { muster_expand_command text "$1" || exit 9; muster_split "$text"; }; NAME=value; JSON='{"a":"it'"'"'s"}'; SPACED="a b"; ${steps}`;
  const { stdout, status } = spawnSync("bash", ["-c", script, "bash", text], {
    cwd: import.meta.dirname,
    encoding: "utf8",
  });
  return status === 0 ? stdout : status;
}

const printWords = `for word in "\${muster_words[@]}"; do printf '%s\\0' "$word"; done`;
const wordsOf = (text) => bash(`split "$1"; ${printWords}`, text).split("\0").slice(0, -1);

it.each([
  ["echo  a\tb\nc", ["echo", "a", "b", "c"]],
  ['echo "a   b" \'c  d\' e"f g"h ""', ["echo", "a   b", "c  d", "ef gh", ""]],
  ['python3 -c "print(1)"', ["python3", "-c", "print(1)"]],
  ['a $NAME ${NAME}s $(echo "x y") $SPACED "$SPACED"', ["a", "value", "values", "x", "y", "a", "b", "a b"]],
  ["a \\$NAME b\\\nc", ["a", "$NAME", "bc"]],
  ["a && b | c > d ~ {e,f} G=1 ; #", ["a", "&&", "b", "|", "c", ">", "d", "~", "{e,f}", "G=1", ";", "#"]],
  ['app $JSON "$JSON" \'$JSON\' $(echo "\'x)")', ["app", ...Array(3).fill(`{"a":"it's"}`), "'x)"]],
  ["app $1 $2 $@ `echo 'b'`", ["app", "b"]],
  ["it's fine", ["it's", "fine"]],
  ['say \\"hi\\" "a \\"b\\""', ["say", '"hi"', 'a "b"']],
  ["printf a\\nb end\\", ["printf", "a\\nb", "end"]],
  ["ls word?.sh 'word?.sh' none*", ["ls", "words.sh", "word?.sh", "none*"]],
])("the command %j has the words %j", (text, words) => expect(wordsOf(text)).toEqual(words));

it("a malformed substitution fails, and is not run in part", () => {
  for (const text of ["echo $(oops", "echo ${", "echo ${MISSING:?}"])
    expect(bash('split "$1"', text)).toBe(9);
});

it("any text survives expansion once its dollars, backticks and backslashes are escaped", () => {
  const property = fc.property(
    awkwardText,
    (text) => bash('muster_expand out "$1"; printf %s "$out"', text.replace(/[$`\\]/g, "\\$&")) === text,
  );
  fc.assert(property, { seed: 1, numRuns: 200 });
});

it("any value of a quoted variable is one word, as it was", () => {
  const property = fc.property(awkwardText, (text) => {
    const value = text.replaceAll("\\", "");
    return bash(`VALUE=$1; split '"$VALUE"'; ${printWords}`, value) === `${value}\0`;
  });
  fc.assert(property, { seed: 2, numRuns: 200 });
});
