import { existsSync, readFileSync } from "node:fs";
import { Script } from "node:vm";

/** The build compiles the program's bundle ahead, so that no command has to. */

/** Bytecode serves only the Node that has made it. Any other compiles the bundle as it goes. */
export function codeCacheOf(bundle: string): string {
  return `${bundle}.${process.version}-${process.platform}-${process.arch}.cache`;
}

/** The value of the script is a function that runs the bundle, which is a CommonJS module. */
export function compileBundle(bundle: string): Script {
  const cache = codeCacheOf(bundle);
  return new Script(`(function (require, __filename) {${readFileSync(bundle, "utf8")}\n})`, {
    filename: bundle,
    cachedData: existsSync(cache) ? readFileSync(cache) : undefined,
  });
}
