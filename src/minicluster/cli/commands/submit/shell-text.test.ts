import { expect, it } from "vitest";
import { shellUseOf } from "./shell-text.ts";

it.each([
  ["srun a", true],
  ["cd x && A=1 time /usr/bin/srun a", true],
  ['echo "took $(srun a)"', true],
  ["echo ${#A} $#; for i in 1; do srun a & done", true],
  ["# it's a comment\nsrun a", true],
  ["cat <<END\nit's\nEND\nsrun a", true],
  ["echo $((1 <<n))\nsrun a", true],
  ["true # ; srun a", false],
  ["echo use srun \\\n srun", false],
  ['echo "first; srun a\nsrun b"', false],
  ["echo 'a | srun b'", false],
  ["cat >next.sh <<-END\n\tsrun a\n\tEND", false],
  ["#!/usr/bin/env python3\nsrun = 1", false],
])("in %j, srun is run: %s", (script, isRun) => expect(shellUseOf(script).programs.has("srun")).toBe(isRun));

it.each([
  ['echo $A "${B%x} $1" ${C:?} $((D + 1))', "A B C D"],
  ["echo ${A:-1} ${B-} ${C:+x} $((${D:-1} + 1))", ""],
  ["echo '$A' \\$B \"\\$C\" # $D", ""],
  ['echo "it\'s $A"', "A"],
  ["A=1; export B=2; for C in 1; do read -r D E; done; echo $A $B $C $D $E", ""],
  ["echo $A; A=1; export B=/x:$B", "A B"],
  [': "${A:=1}"; [ -n "$B" ] && echo $A $B', ""],
  ["cat <<'X'\n$A\nX\ncat <<X\n'$B'\nX", "B"],
])("%j needs %j", (script, names) => expect(shellUseOf(script).needs.join(" ")).toBe(names));
