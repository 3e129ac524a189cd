import { join } from "node:path";
import { installConda } from "../../src/sandbox/conda.ts";
import { hostFrom } from "../../src/sandbox/layout.ts";
import { cached } from "../../src/sandbox/store.ts";

export const host = hostFrom(process.env, console.error);

/** The path of a program from conda-forge, which is installed in the sandbox's cache on first use. */
export async function tool(program, name = program) {
  return join(await cached(host, name, [], (folder) => installConda(host, folder, [name])), "bin", program);
}
