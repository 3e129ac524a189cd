import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, it } from "vitest";
import { awkwardText } from "../support/awkward-text.ts";
import { callOnHost, scratchFolder } from "../support/on-host.ts";

const asBytes = (text) => Buffer.from(text).toString("latin1");
const variables = { NAME: "value", JSON: `{"a":"it's"}`, SPACED: "a b", DIR: "C:\\" };

/** The words of a command, as the real hook shell expands it, in a folder that has the file `words.sh`. */
async function wordsOf(text) {
  const folder = scratchFolder();
  writeFileSync(join(folder, "words.sh"), "");
  return (await callOnHost("commandWords", [[text, variables, folder]]))[0];
}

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
])("the command %j has the words %j", async (text, words) => expect(await wordsOf(text)).toEqual(words));

it("a malformed substitution fails, and is not run in part", async () => {
  for (const text of ["echo $(oops", "echo ${", "echo ${MISSING:?}"])
    expect(await wordsOf(text)).toBe("malformed");
});

it("any text survives expansion once its dollars, backticks and backslashes are escaped", async () => {
  const texts = fc.sample(awkwardText, { seed: 1, numRuns: 200 }).map(asBytes);
  const cases = texts.map((text) => [text.replace(/[$`\\]/g, "\\$&"), {}]);
  expect(await callOnHost("expand", cases)).toEqual(texts);
});

it("any value of a quoted variable is one word, as it was", async () => {
  const values = fc.sample(awkwardText, { seed: 2, numRuns: 200 }).map(asBytes);
  const cases = values.map((VALUE) => ['"$VALUE"', { VALUE }]);
  expect(await callOnHost("commandWords", cases)).toEqual(values.map((value) => [value]));
});

it.each([
  ['app "$DIR" "next"', ["app", "C:\\", "next"]],
  ["app '$DIR' 'next'", ["app", "C:\\", "next"]],
  ['app $DIR"a b" next', ["app", "C:\\a b", "next"]],
  ['app "$(printf %s "$DIR")" "next"', ["app", "C:\\", "next"]],
  ['app "\\"$DIR\\"" "next"', ["app", '"C:\\"', "next"]],
  ['app "\\\\$JSON" "next"', ["app", `\\{"a":"it's"}`, "next"]],
  ['app "a \\\\"b\\\\" c"', ["app", 'a "b" c']],
])("where DIR ends in a backslash, %j has the words %j", async (text, words) =>
  expect(await wordsOf(text)).toEqual(words),
);

it("a command has the words that bash gives it, whatever its variables hold", async () => {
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
  const script = `while (($#)); do A=$1 B=$2; eval "words=($3)"; for word in "\${words[@]}"; do printf '%s\\0' "$word"; done; printf '\\2'; shift 3; done`;
  const byBash = spawnSync("bash", ["-c", script, "bash", ...cases.flat()], {
    encoding: "latin1",
  }).stdout.split("\x02");
  expect(byBash).toHaveLength(cases.length + 1);
  const byAgent = await callOnHost(
    "commandWords",
    cases.map(([A, B, text]) => [text, { A: asBytes(A), B: asBytes(B) }]),
  );
  expect(cases.map((input, at) => ({ input, words: byAgent[at] }))).toEqual(
    cases.map((input, at) => ({ input, words: byBash[at].split("\0").slice(0, -1) })),
  );
});
