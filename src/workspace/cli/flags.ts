import { constants } from "node:fs";
import { access, mkdir } from "node:fs/promises";
import type { RunFlags } from "../../commands.ts";
import { quantityValue } from "../../schema/fields.ts";
import { InputError } from "../../terminal/errors.ts";
import { shown } from "../../terminal/names.ts";
import { systemMessageOf } from "../../transfer/local.ts";
import { defaultClaimSize, type Storage, type Transfer } from "../api/spec.ts";

/** Turns the flags about files into the fields that a MiniCluster and a Scenario share. */

/** Makes the folder for a download, so that a mistake shows before the work runs and not after it. */
export async function prepareFolder(folder = "."): Promise<void> {
  try {
    await mkdir(folder, { recursive: true });
    await access(folder, constants.W_OK);
  } catch (cause) {
    throw new InputError(`cannot write in ${shown(folder)}: ${systemMessageOf(cause)}`, { cause });
  }
}

/** A large upload gets room of its own, and as much again for a changed copy, beside the usual size for the results. */
export function storageOf(
  { workspaceSize, workspaceClass }: Pick<RunFlags, "workspaceSize" | "workspaceClass">,
  uploadBytes = 0,
): Storage | undefined {
  const usual = quantityValue(defaultClaimSize);
  const size =
    workspaceSize ??
    (uploadBytes > usual / 10 ? `${Math.ceil((usual + 2 * uploadBytes) / 2 ** 30)}Gi` : undefined);
  return (size ?? workspaceClass)
    ? { ...(size && { size }), ...(workspaceClass && { className: workspaceClass }) }
    : undefined;
}

export function transferOf(flags: RunFlags, uploadBytes?: number): Transfer {
  const { upload, download, keep, checkpoint } = flags;
  const storage = storageOf(flags, uploadBytes);
  return {
    ...(upload && { upload: true }),
    ...(download && { download }),
    ...(keep && { keepSeconds: keep }),
    ...(checkpoint && { checkpointSeconds: checkpoint }),
    ...(storage && { storage }),
  };
}
