import { constants } from "node:fs";
import { access, mkdir } from "node:fs/promises";
import type { RunFlags } from "../../../commands.ts";
import type { LoadedObject } from "../../../manifests/load.ts";
import { InputError } from "../../../terminal/errors.ts";
import { shown } from "../../../terminal/names.ts";
import { type MiniCluster, miniClusters } from "../../api/minicluster.ts";
import type { Spec } from "../../api/spec.ts";
import { planFor } from "../../plan/plan.ts";
import { systemMessageOf } from "../files/local.ts";
import { findUpload } from "../files/pack.ts";

/** Makes the folder for a download, so that a mistake shows before the work runs and not after it. */
export async function prepareFolder(folder = "."): Promise<void> {
  try {
    await mkdir(folder, { recursive: true });
    await access(folder, constants.W_OK);
  } catch (cause) {
    throw new InputError(`cannot write in ${shown(folder)}: ${systemMessageOf(cause)}`, { cause });
  }
}

function transferOf({ upload, download, keep }: RunFlags): Spec["transfer"] {
  return {
    ...(upload && { upload: true }),
    ...(download && { download }),
    ...(keep && { keepSeconds: keep }),
  };
}

function checkOverwrite(clusters: LoadedObject[], flags: RunFlags): void {
  const hasDownload = clusters.some(({ object }) => (object.spec as Spec).transfer?.download);
  if (flags.overwrite && !flags.upload && (flags.detach || !hasDownload))
    throw new InputError("--overwrite needs --upload, or --download without --detach");
}

/** Writes `--upload`, `--download` and `--keep` into the one MiniCluster among the objects, and checks the local side. */
export async function addTransfer(objects: LoadedObject[], flags: RunFlags): Promise<void> {
  const clusters = objects.filter(({ checked }) => checked?.resource === miniClusters);
  const asked = transferOf(flags);
  const isAsked = Object.keys(asked ?? {}).length > 0;
  if (isAsked && clusters.length !== 1)
    throw new InputError(
      `--upload and --download need one MiniCluster, and the input holds ${clusters.length}`,
    );
  for (const { object, checked, place } of clusters) {
    const { spec, mode, isRemote } = planFor(checked!.parsed as MiniCluster);
    const transfer = { ...spec.transfer, ...asked };
    if (isAsked) object.spec = { ...(object.spec as object), transfer };
    if (transfer.upload && !flags.upload)
      throw new InputError(`${place}: spec.transfer.upload is set, so name the files with --upload`);
    if (spec.stdin && spec.stdin !== flags.input?.kind)
      throw new InputError(
        `${place}: only \`muster submit\` sets spec.stdin, when it has standard input to send`,
      );
    if (flags.download && (mode === "interactive" || isRemote))
      throw new InputError("--download needs work that ends; use `muster cp` on a cluster that stays up");
    if (transfer.download && !flags.detach) await prepareFolder(flags.to);
    if (!transfer.download && (flags.keep ?? flags.to))
      throw new InputError("--to and --keep need --download");
  }
  checkOverwrite(clusters, flags);
  if (flags.upload) await findUpload(flags.upload);
}
