import { spawnSync } from "node:child_process";
import { expect, it } from "vitest";
import session from "./session.sh";

it.each([
  ["create", "ISPN014012: a message of the CLI itself", true],
  ["put", "IOException: Error: refused", true],
  ["get", "ISPN014012: a value that only reads like an error", false],
  ["ls", "orders", false],
])("where the CLI has no colours, the answer to %s of %j is an error: %s", (verb, line, isError) => {
  const script = `${session}\nhas_plain_errors=1 verb=$0; is_plain_error "$1"`;
  expect(spawnSync("bash", ["-c", script, verb, line]).status).toBe(isError ? 0 : 1);
});
