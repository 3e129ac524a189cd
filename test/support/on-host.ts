import { execFile } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { machine, tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { onTestFinished } from "vitest";
import { bundleForHost } from "../../scripts/agent/build.ts";
import { agentFolder } from "./local-pod.ts";

export const hostProgram = join(agentFolder, `host-${machine()}`);

/** A folder that is removed when the test ends. */
export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), "muster-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  return folder;
}

/** Bundles a script for the host, and resolves with the path of the bundle. */
export async function bundled(entry) {
  const path = join(scratchFolder(), "script.js");
  writeFileSync(path, await bundleForHost(entry));
  return path;
}

/** Calls a function of `test/agent/on-host/calls.ts` on the real host, once for each list of arguments. All text is bytes. */
export async function callOnHost(name, argumentLists) {
  const script = await bundled("test/agent/on-host/calls.ts");
  writeFileSync(`${script}.json`, JSON.stringify(argumentLists), "latin1");
  const options = { encoding: "latin1", maxBuffer: 2 ** 28 };
  const { stdout } = await promisify(execFile)(hostProgram, [script, name, `${script}.json`], options);
  return JSON.parse(stdout);
}
