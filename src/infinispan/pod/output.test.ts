import { execFileSync } from "node:child_process";
import { expect, it } from "vitest";
import output from "./output.sh";

it.each([
  ["\tuser create bob -p hunter22", "\tuser create bob -p ***"],
  ["user create bob -p=hunter22 -g admin", "user create bob -p=*** -g admin"],
  ["credentials add db -chunter22", "credentials add db -c***"],
  ['user password bob --password="two words"', 'user password bob --password="***"'],
  ["connect -p admin -w admin-Xy7", "connect -p *** -w ***"],
  ["migrate http://a:p@ssw0rd@one http://b:second@two", "migrate http://a:***@one http://b:***@two"],
  ["put -p plain value", "put -p plain value"],
])("the passwords of %j are masked", (line, masked) => {
  const script = `${output}\ncollect_secrets "$0"; log_line "$0"`;
  expect(execFileSync("bash", ["-c", script, line], { encoding: "utf8" })).toBe(`${masked}\n`);
});
