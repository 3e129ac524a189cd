import { expect, it } from "vitest";
import { parseOptions, UsageError } from "./options.ts";

const syntaxes = {
  nodes: { value: "required", letter: "N" },
  nodelist: { value: "required" },
  mem: { value: "required" },
  "mem-per-cpu": { value: "required" },
  chdir: { value: "required", aliases: ["workdir"] },
  exclusive: { value: "optional", letter: "K" },
  quiet: { letter: "Q" },
  queue: { value: "required", isRare: true },
};

function read(line) {
  const { options, rest } = parseOptions(syntaxes, line.split(" "));
  return [
    ...options.map(({ name, value }) => (value === undefined ? name : `${name}=${value}`)),
    "|",
    ...rest,
  ].join(" ");
}

it.each([
  ["-N2 -N 3 --nodes=4 --nodes 5", "nodes=2 nodes=3 nodes=4 nodes=5 |"],
  ["-QN2 job -Q", "quiet nodes=2 | job -Q"],
  ["--mem=1 --mem-=2 --work a=b", "mem=1 mem-per-cpu=2 chdir=a=b |"],
  ["--exclusive user", "exclusive | user"],
  ["--excl=user -K0", "exclusive=user exclusive=0 |"],
  ["--mem -Q -- -N", "mem=-Q | -N"],
  ["--qu --que a -", "quiet queue=a | -"],
])("reads %s", (line, expected) => expect(read(line)).toBe(expected));

it.each([
  ["--node=1", "'--node' is ambiguous; possibilities: '--nodes' '--nodelist'"],
  ["--size=1", "unrecognized option '--size'"],
  ["-Qz", "invalid option -- 'z'"],
  ["-N", "'-N' requires an argument"],
  ["--quiet=1", "doesn't allow an argument"],
])("refuses %s", (line, message) => {
  expect(() => read(line)).toThrow(UsageError);
  expect(() => read(line)).toThrow(message);
});
