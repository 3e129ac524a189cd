import type { RunFlags } from "../../../commands.ts";
import type { LoadedObject } from "../../../manifests/load.ts";
import { InputError } from "../../../terminal/errors.ts";
import { tooManyFiles } from "../../../workspace/cli/upload.ts";
import type { MiniCluster } from "../../api/minicluster.ts";
import type { Spec } from "../../api/spec.ts";
import { canHaveWorkspace, noWorkspaceOnClaim } from "../../api/workspace.ts";
import { planFor } from "../../plan/plan.ts";

/** Checks the flags about files against a MiniCluster. An upload that must wait for its pods does so in a workspace. */
export function takeFiles(
  { object, checked, place }: LoadedObject,
  flags: RunFlags,
  fitsWorkspace: boolean,
): void {
  const { spec, mode, isRemote } = planFor(checked!.parsed as MiniCluster);
  const { transfer, workspace } = object.spec as Partial<Spec>;
  if (spec.stdin && spec.stdin !== flags.input?.kind)
    throw new InputError(
      `${place}: only \`muster submit\` sets spec.stdin, when it has standard input to send`,
    );
  if (flags.download && (mode === "interactive" || isRemote))
    throw new InputError("--download needs work that ends; use `muster cp` on a cluster that stays up");
  if (workspace && !canHaveWorkspace(spec)) throw new InputError(noWorkspaceOnClaim);
  if (!canHaveWorkspace(spec)) return;
  const hasWorkspace = !!(workspace ?? transfer?.folder);
  if (hasWorkspace && !fitsWorkspace) throw new InputError(tooManyFiles);
  const mustWait = flags.detach ?? spec.after ?? flags.checkpoint;
  if (flags.upload && mustWait && !hasWorkspace && fitsWorkspace)
    object.spec = { ...(object.spec as object), transfer: { ...transfer, staged: true } };
}
