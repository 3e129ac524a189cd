import { copyFileSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { compilerFlags, sourceGroups } from "./hosts.ts";
import { cached, digestOf, findZig, run, withProgress } from "./toolchain.ts";

/** Hosts that stand in for the usual one in the tests. Each function writes its host at `path`. */

function explain(need: string): (cause: Error) => never {
  return (cause) => {
    throw new Error(`${need}: ${cause.message}`, { cause });
  };
}

const sanitizerFlags = [
  ...["-O1", "-g", "-fno-omit-frame-pointer"],
  ...["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"],
];

function gcc(args: string[]): Promise<void> {
  return run("gcc", [...sanitizerFlags, ...args]).catch(
    explain("The sanitized host needs gcc, with its libasan and libubsan, as in Debian's package gcc"),
  );
}

/** Resolves with the object files of a group of sources. Each group is cached alone, since the engine's take long. */
async function sanitizedObjects(name: string, files: string[]): Promise<string[]> {
  const folders = new Set(files.map((file) => join(file, "..")));
  const headers = [...folders].flatMap((folder) =>
    readdirSync(folder).flatMap((each) => (each.endsWith(".h") ? [join(folder, each)] : [])),
  );
  const inputs = [...files, ...headers, "src/agent/host/mbedtls-config.h"].map((file) => readFileSync(file));
  const objectOf = (folder: string, file: string): string => join(folder, `${basename(file)}.o`);
  const folder = await cached(
    `sanitized-${name}-${digestOf([...inputs, ...sanitizerFlags, ...compilerFlags])}`,
    (draft) =>
      withProgress(`Compiling the agent's ${name} with sanitizers`, async () => {
        for (const file of files) await gcc([...compilerFlags, "-c", file, "-o", objectOf(draft, file)]);
      }),
  );
  return files.map((file) => objectOf(folder, file));
}

/**
 * The host with the address and undefined-behaviour sanitizers, which write their reports as files in `reportFolder`.
 * The options are linked in, because the tests decide which variables the agent gets.
 */
export async function writeSanitizedHost(path: string, reportFolder: string): Promise<void> {
  const objects: string[] = [];
  for (const [name, { files }] of Object.entries(sourceGroups))
    objects.push(...(await sanitizedObjects(name, files)));
  // The sanitizers would otherwise lower the limit on core files, which tasks inherit.
  const options = JSON.stringify(`log_path=${reportFolder}/report:disable_coredump=0:print_stacktrace=1`);
  const functions = ["asan", "ubsan"].map(
    (name) => `const char *__${name}_default_options(void) { return ${options}; }\n`,
  );
  writeFileSync(`${path}.c`, functions.join(""));
  await gcc([`${path}.c`, ...objects, "-static-libasan", "-static-libubsan", "-lm", "-o", path]);
  rmSync(`${path}.c`);
}

/** The package is only unpacked. Installing it would register the emulator with the kernel. */
async function findEmulator(): Promise<string> {
  const folder = await cached("qemu-aarch64", (draft) =>
    withProgress("Downloading Debian's qemu-user-static", async () => {
      const script =
        'cd "$1" && apt-get download qemu-user-static && dpkg-deb -x ./*.deb package && ' +
        "cp -L package/usr/bin/qemu-aarch64-static . && rm -r package ./*.deb";
      await run("sh", ["-c", script, "sh", draft]).catch(
        explain("The arm64 host needs Debian's qemu-user-static, and apt-get with its lists of packages"),
      );
    }),
  );
  return join(folder, "qemu-aarch64-static");
}

/** A program for amd64 that runs the arm64 host under QEMU. A shell script in its place would change the variables. */
export async function writeEmulatedHost(path: string, arm64Host: string): Promise<void> {
  const paths = { EMULATOR: await findEmulator(), HOST: `${path}.arm64` };
  copyFileSync(arm64Host, paths.HOST);
  const definitions = Object.entries(paths).map(([name, value]) => `-D${name}=${JSON.stringify(value)}`);
  const flags = ["-target", "x86_64-linux-musl", "-Os", "-static", ...definitions];
  await run(await findZig(), ["cc", ...flags, "scripts/agent/emulated-host.c", "-o", path]);
}
