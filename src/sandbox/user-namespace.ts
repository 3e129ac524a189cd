/** An ordinary user is root inside a user namespace, where the other ids are the user's subordinate ids. */
import type { SpawnOptions } from "node:child_process";
import { run } from "./commands.ts";

export const isRoot = process.getuid?.() === 0;

/** The words to put before a command so that it runs as root. */
export const asRoot = isRoot ? [] : ["unshare", "--map-auto", "--map-root-user"];

/** Runs a program that needs root's rights over the sandbox's files. */
export function runAsRoot(command: string[], options?: SpawnOptions): Promise<string> {
  const [program = "", ...args] = [...asRoot, ...command];
  return run(program, args, options);
}
