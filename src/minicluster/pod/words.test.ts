import { spawnSync } from "node:child_process";
import fc from "fast-check";
import { expect, it } from "vitest";
import { awkwardText } from "../../../test/support/awkward-text.ts";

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
  const property = fc.property(
    awkwardText,
    (value) => bash(`VALUE=$1; split '"$VALUE"'; ${printWords}`, value) === `${value}\0`,
  );
  fc.assert(property, { seed: 2, numRuns: 200 });
});

it.each([
  ['app "$DIR" "next"', ["app", "C:\\", "next"]],
  ["app '$DIR' 'next'", ["app", "C:\\", "next"]],
  ['app $DIR"a b" next', ["app", "C:\\a b", "next"]],
  ['app "$(printf %s "$DIR")" "next"', ["app", "C:\\", "next"]],
  ['app "\\"$DIR\\"" "next"', ["app", '"C:\\"', "next"]],
  ['app "\\\\$JSON" "next"', ["app", `\\{"a":"it's"}`, "next"]],
  ['app "a \\\\"b\\\\" c"', ["app", 'a "b" c']],
])("where DIR ends in a backslash, %j has the words %j", (text, words) =>
  expect(bash(`DIR='C:\\'; split "$1"; ${printWords}`, text).split("\0").slice(0, -1)).toEqual(words),
);

it("a command has the words that bash gives it, whatever its variables hold", () => {
  const value = fc.string({ unit: fc.constantFrom(..."\\\\\\\"' \nadgsé$`\x1c\x1d\x1e"), maxLength: 5 });
  const pieces = [
    "a",
    " ",
    " ",
    "${A}",
    "${B}",
    '"$A"',
    '"$B"',
    '"$A$B"',
    '"x ${A}\\""',
    '\\"',
    "'b c'",
    '""',
  ];
  const command = fc.array(fc.constantFrom(...pieces), { maxLength: 6 }).map((parts) => parts.join(""));
  const cases = fc.sample(fc.tuple(value, value, command), { seed: 3, numRuns: 300 });
  // One bash runs all the cases, since starting it costs more than a case does.
  const wordsBy = (steps) => {
    const script = `source ./words.sh; while (($#)); do A=$1 B=$2 muster_words=(); ${steps}; ${printWords}; printf '\\2'; shift 3; done`;
    const options = { cwd: import.meta.dirname, encoding: "utf8" };
    const results = spawnSync("bash", ["-c", script, "bash", ...cases.flat()], options).stdout.split("\x02");
    expect(results).toHaveLength(cases.length + 1);
    return cases.map((input, index) => ({ input, words: results[index].split("\0") }));
  };
  expect(wordsBy('muster_expand_command text "$3"; muster_split "$text"')).toEqual(
    wordsBy('eval "muster_words=($3)"'),
  );
});
