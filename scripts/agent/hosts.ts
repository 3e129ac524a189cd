import { copyFileSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { awaitAll } from "../../src/controller/await-all.ts";
import { cached, digestOf, findZig, run, withProgress, zigRequirements } from "./toolchain.ts";

/** The architectures that the agent runs on, each with the name that Linux and Zig give it. */
export const architectures = { amd64: "x86_64", arm64: "aarch64" };

const own = "src/agent/host";
const libraries = "node_modules/@scriptc/runtime";
const [quickjs, mbedtls, zlib] = ["quickjs-ng", "mbedtls", "zlib"].map(
  (name) => `${libraries}/vendor/${name}`,
);

const sourcesIn = (folder: string | undefined, names: string): string[] =>
  names.split(" ").map((name) => `${folder}/${name}.c`);

/** The host's sources, in groups that are compiled alike. The engine is made small, and the loops over bytes fast. */
export const sourceGroups = {
  engine: { flags: ["-Os"], files: sourcesIn(quickjs, "quickjs libregexp libunicode dtoa") },
  ciphers: {
    flags: ["-O2"],
    files: [
      ...sourcesIn(
        `${mbedtls}/library`,
        "chacha20 chachapoly constant_time hkdf md platform_util poly1305 sha256",
      ),
      ...sourcesIn(zlib, "adler32 crc32 deflate trees zutil"),
    ],
  },
  host: {
    flags: ["-O2", "-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-Werror"],
    files: sourcesIn(own, "main memory values processes files sockets tracing bytes"),
  },
};

/** The sources of the library that is preloaded into launchers. */
const libraryFiles = sourcesIn(own, "port-guard task-watch");

export const compilerFlags = [
  ...["-D_GNU_SOURCE", "-funsigned-char", '-DMBEDTLS_CONFIG_FILE="mbedtls-config.h"', `-I${own}`],
  ...[quickjs, `${mbedtls}/include`, zlib].flatMap((folder) => ["-isystem", `${folder}`]),
];

const releaseFlags =
  "-g0 -DNDEBUG -ffunction-sections -fdata-sections -fno-unwind-tables -fno-asynchronous-unwind-tables".split(
    " ",
  );

async function compile(zig: string, machine: string, folder: string): Promise<void> {
  const cc = ["cc", "-target", `${machine}-linux-musl`, ...compilerFlags, ...releaseFlags];
  const objectOf = async (file: string, flags: string[]): Promise<string> => {
    const object = join(folder, `${basename(file)}.o`);
    await run(zig, [...cc, ...flags, "-c", file, "-o", object]);
    return object;
  };
  mkdirSync(folder);
  const objects: string[] = [];
  for (const { flags, files } of Object.values(sourceGroups))
    for (const file of files) objects.push(await objectOf(file, flags));
  // With -Os here, Zig would link a memcpy that copies one byte at a time.
  await run(zig, [
    ...cc,
    "-O2",
    "-static",
    "-s",
    "-Wl,--gc-sections",
    ...objects,
    "-o",
    join(folder, "host"),
  ]);
  const guard: string[] = [];
  for (const file of libraryFiles)
    guard.push(await objectOf(file, [...sourceGroups.host.flags, "-fno-stack-protector", "-fPIC"]));
  await run(zig, ["ld.lld", "-shared", "-s", "-z", "now", ...guard, "-o", join(folder, "port-guard.so")]);
}

/** Resolves with a folder that has a folder for each architecture, with `host` and `port-guard.so`, and musl's licence. */
export async function buildHosts(): Promise<string> {
  const inputs = [
    ...readdirSync(own).map((name) => join(own, name)),
    `${libraries}/package.json`,
    "scripts/agent/hosts.ts",
    zigRequirements,
  ];
  return cached(`hosts-${digestOf(inputs.map((file) => readFileSync(file)))}`, async (folder) => {
    const zig = await findZig();
    await withProgress("Compiling Muster's agent for amd64 and arm64, which is done only once", () =>
      awaitAll(Object.values(architectures).map((machine) => compile(zig, machine, join(folder, machine)))),
    );
    copyFileSync(join(zig, "../lib/libc/musl/COPYRIGHT"), join(folder, "musl-licence"));
    copyFileSync(join(zig, "../LICENSE"), join(folder, "zig-licence"));
  });
}

/** The licence texts of what is linked into the hosts. */
export function hostLicences(folder: string): Record<string, string> {
  return {
    "QuickJS-ng (MIT)": `${quickjs}/LICENSE`,
    "Mbed TLS (Apache-2.0)": `${mbedtls}/LICENSE`,
    "zlib (Zlib)": `${zlib}/LICENSE`,
    "musl (MIT)": join(folder, "musl-licence"),
    "Zig's runtime library (MIT)": join(folder, "zig-licence"),
  };
}
