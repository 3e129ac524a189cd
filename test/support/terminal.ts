import { spawn } from "node:child_process";
import { once } from "node:events";
import { resolve } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { join } from "shlex";
import { sandbox } from "./site.ts";

/** Starts the CLI on a terminal of 100 columns. `end` types some keys, and resolves once the command has exited. */
export function onTerminal({ namespace }, ...args) {
  const line = join([process.execPath, resolve("dist/muster.js"), ...args, "-n", namespace]);
  const env = { ...process.env, KUBECONFIG: sandbox.kubeconfig };
  const child = spawn("script", ["-qec", `stty cols 100 rows 24; ${line}`, "/dev/null"], { env });
  const closed = once(child, "close");
  let written = "";
  child.stdout.on("data", (data) => (written += data));
  const screen = () => stripVTControlCharacters(written);
  return {
    screen,
    async end(keys = "") {
      child.stdin.write(keys);
      const [code] = await closed;
      return { code, screen: screen() };
    },
  };
}
