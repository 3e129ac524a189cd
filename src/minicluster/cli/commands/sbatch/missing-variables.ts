import { quote } from "shlex";
import { shellUseOf } from "../submit/shell-text.ts";
import type { Variables } from "./settings.ts";

/** The variables that a job has whoever submits it, from its shell, its image or Slurm. */
const alwaysThere =
  /^(_|HOME|USER|LOGNAME|HOSTNAME|SHELL|SHLVL|TERM|LANG|PWD|OLDPWD|TMPDIR|UID|(MAN|LD_LIBRARY_)?PATH|CUDA_VISIBLE_DEVICES|(SLURM|SLURMD|BASH|LC)_\w+)$/;

/** Warnings about what a script would inherit from its caller under Slurm, and does not get here. */
export function inheritanceNotes(script: string, here: Variables, sent: Variables): string[] {
  const { needs, accepts, usesHome } = shellUseOf(script);
  const missing = [...new Set([...needs, ...accepts])].filter(
    (name) => Object.hasOwn(here, name) && !Object.hasOwn(sent, name) && !alwaysThere.test(name),
  );
  const [is, it] = missing.length === 1 ? ["is", "it"] : ["are", "them"];
  // A later `--export` takes the place of an earlier one, so the advice keeps what that names.
  const kept = sent.SLURM_EXPORT_ENV?.replace(/^(all|none|nil)(,|$)/i, "");
  const flag = `--export=${["ALL", kept, ...missing].filter(Boolean).join()}`;
  return [
    missing.length > 0 &&
      `warning: the script reads ${missing.join(", ")}, which ${is} set here and not in the job; ${quote(flag)} sends ${it}`,
    usesHome && !sent.HOME && "the job's home folder is the image's; only the submit directory is sent",
  ].filter((note) => typeof note === "string");
}
