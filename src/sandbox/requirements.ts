import { findProgram } from "./commands.ts";
import { type Host, SandboxError } from "./layout.ts";

export const condaPrograms = ["micromamba", "mamba", "conda"];

/** Throws if this machine cannot run a sandbox. The error names everything that is missing. */
export function checkRequirements({ env, cache }: Host): void {
  const has = (...names: string[]): boolean => findProgram(env, ...names) !== undefined;
  const needs: [string, boolean][] = [
    ["Linux", process.platform === "linux"],
    ["root", process.getuid?.() === 0],
    ["apt", has("apt-get") && has("dpkg-deb")],
    ["util-linux", has("unshare") && has("nsenter") && has("flock")],
    ["micromamba (or mamba or conda)", has(...condaPrograms)],
  ];
  const missing = needs.filter(([, met]) => !met).map(([name]) => name);
  if (missing.length > 0) {
    throw new SandboxError(
      `the sandbox needs ${missing.join(", ")}, which this machine or user lacks; ` +
        "make a cluster with kind instead, then use `muster install --crds-only` and `muster run`",
    );
  }
  if (/^\/(run|var\/lib|var\/log)\//.test(`${cache}/`)) {
    throw new SandboxError(`the sandbox hides ${cache} from itself; set MUSTER_CACHE to another folder`);
  }
}
