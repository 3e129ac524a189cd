import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";

const cacheFolder = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "muster", "agent");
export const zigRequirements = "scripts/agent/zig-requirements.txt";

export function digestOf(parts: (string | Buffer)[]): string {
  const hash = createHash("sha256");
  for (const part of parts) hash.update(`${part.length}:`).update(part);
  return hash.digest("hex").slice(0, 16);
}

/** A folder of the cache, which `fill` makes if it is missing. It appears only whole, so builds can run side by side. */
export async function cached(name: string, fill: (folder: string) => Promise<void>): Promise<string> {
  const folder = join(cacheFolder, name);
  if (existsSync(folder)) return folder;
  mkdirSync(cacheFolder, { recursive: true });
  const draft = mkdtempSync(`${folder}.draft-`);
  try {
    await fill(draft);
    if (!existsSync(folder)) renameSync(draft, folder);
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
  return folder;
}

/** Says what a long step of the build is, and every ten seconds that it is still at work. */
export async function withProgress<T>(what: string, work: () => Promise<T>): Promise<T> {
  const began = Date.now();
  const timer = setInterval(
    () => console.error(`${what}: ${Math.round((Date.now() - began) / 1000)} s`),
    10_000,
  );
  console.error(what);
  return work().finally(() => clearInterval(timer));
}

export async function run(command: string, args: string[]): Promise<void> {
  const zigCache = join(cacheFolder, "zig-cache");
  const env = { ...process.env, ZIG_GLOBAL_CACHE_DIR: zigCache, ZIG_LOCAL_CACHE_DIR: zigCache };
  await promisify(execFile)(command, args, { env });
}

/** Resolves with the path of Zig, which is downloaded the first time. */
export async function findZig(): Promise<string> {
  const folder = await cached(`zig-${digestOf([readFileSync(zigRequirements)])}`, async (target) => {
    const pip = [
      "-m",
      "pip",
      "install",
      "--quiet",
      "--only-binary=:all:",
      "--require-hashes",
      "--no-compile",
    ];
    const install = (): Promise<void> => run("python3", [...pip, "--target", target, "-r", zigRequirements]);
    await withProgress("Downloading the C compiler for Muster's agent (100 MB)", install).catch(
      (cause: NodeJS.ErrnoException & { stderr?: string }) => {
        const why = cause.code === "ENOENT" ? "python3 is not on the PATH" : cause.stderr?.trim();
        throw new Error(
          `Muster's agent is compiled with the PyPI package ziglang, which needs python3, pip and access to PyPI: ${why}\nA tarball from \`npm pack\` needs none of these.`,
        );
      },
    );
  });
  return join(folder, "ziglang", "zig");
}
