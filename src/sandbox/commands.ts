import { type SpawnOptions, spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { SandboxError } from "./layout.ts";

export function findProgram(env: NodeJS.ProcessEnv, ...names: string[]): string | undefined {
  const folders = [...(env.PATH ?? "").split(delimiter), "/usr/sbin", "/sbin"];
  return names.flatMap((name) => folders.map((folder) => join(folder, name))).find(existsSync);
}

/** A program exited with an error. The message quotes the last lines of `output`. */
export class ProgramError extends SandboxError {
  constructor(
    program: string,
    readonly output: string,
  ) {
    super(`${program} failed:\n${output.split("\n").slice(-8).join("\n")}`);
  }
}

/** Runs a program to its end and resolves with its standard output. */
export function run(program: string, args: string[], options: SpawnOptions = {}): Promise<string> {
  return new Promise((resolve, reject) => {
    const child = spawn(program, args, { stdio: ["ignore", "pipe", "pipe"], ...options });
    let stdout = "";
    let stderr = "";
    child.stdout?.setEncoding("utf8").on("data", (data: string) => (stdout += data));
    child.stderr?.setEncoding("utf8").on("data", (data: string) => (stderr += data));
    child.on("error", (cause) =>
      reject(new SandboxError(`cannot run ${program}: ${cause.message}`, { cause })),
    );
    child.on("close", (code) => {
      if (code === 0) resolve(stdout);
      else reject(new ProgramError(program, stderr.trim() || stdout.trim()));
    });
  });
}
