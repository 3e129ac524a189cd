import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { expect, it } from "vitest";
import { decodeCommand, encodeCommand, formatCommand, longestAnnotation } from "./command-line.ts";

it("a shell reads a printed command as the words that were recorded, and a terminal finds nothing in it to act on", () => {
  const awkward = ["", "it's", "a\nb", "\x1b[2Jf0", "$(x) `y` !z", "~", "=x", "a\u202eb\u00a0", "\\n'\t"];
  const random = fc.sample(fc.string({ unit: "binary" }), 200).map((word) => word.replaceAll("\0", ""));
  const words = [...awkward, ...random];
  const options = awkward.map((word) => `--pre=${word}`);
  const text = formatCommand({ name: "submit", options, operands: words });
  expect(text).not.toMatch(/[\p{Cc}\p{Cf}]/u);
  const read = execFileSync("bash", ["-c", `muster() { printf '%s\\0' "$@"; }; ${text}`], {
    encoding: "utf8",
  });
  expect(read.split("\0").slice(0, -1)).toEqual(["submit", ...options, "--", ...words]);
});

it("a huge command is cut between two words, and says so", () => {
  const line = { name: "submit", options: ["--image=app"], operands: ["ls", "x".repeat(1e6), "y"] };
  expect(formatCommand(decodeCommand(encodeCommand(line)))).toBe("muster submit --image=app -- ls …");
  const many = encodeCommand({ ...line, operands: Array(50_000).fill("file") });
  expect(many.length).toBeLessThanOrEqual(longestAnnotation);
});

it.each(["rm -rf /", '["delete","x"]', '{"a":1}', "[1]", "null"])("the annotation %s is no command", (text) =>
  expect(decodeCommand(text)).toBeUndefined(),
);
