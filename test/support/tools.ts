import { join } from "node:path";
import { installConda } from "../../src/sandbox/conda.ts";
import { unpack, withDependencies } from "../../src/sandbox/debian.ts";
import { hostFrom } from "../../src/sandbox/layout.ts";
import { cached } from "../../src/sandbox/store.ts";

const host = hostFrom(process.env, console.error);

/** The path of a program from conda-forge, which is installed in the sandbox's cache on first use. */
export async function tool(program, name = program) {
  return join(await cached(host, name, [], (folder) => installConda(host, folder, [name])), "bin", program);
}

/** The path of a program that only Debian has, which is unpacked in the sandbox's cache on first use. */
export async function debianTool(program, name) {
  // Later releases of Debian give the program a package of its own.
  const install = async (folder) =>
    unpack(
      host,
      folder,
      (await withDependencies(host, [name])).filter((each) => [program, name].includes(each)),
    );
  return join(await cached(host, program, name, install), "usr/bin", program);
}
