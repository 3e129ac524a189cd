import type { RunFlags } from "../../commands.ts";
import type { Kind } from "../../kind.ts";
import { kinds } from "../../kinds.ts";
import type { LoadedObject } from "../../manifests/load.ts";
import { InputError } from "../../terminal/errors.ts";
import { findUpload } from "../../transfer/pack.ts";
import type { Transfer } from "../../workspace/api/spec.ts";
import { prepareFolder, transferOf } from "../../workspace/cli/flags.ts";
import { fitsWorkspace } from "../../workspace/cli/upload.ts";
import { anyOf } from "../target.ts";

interface FileFields {
  transfer?: Transfer;
  workspace?: string;
}

function checkFlags({ transfer, workspace }: FileFields, flags: RunFlags): void {
  if (!transfer?.download && (flags.keep ?? flags.to))
    throw new InputError("--to and --keep need --download");
  if (!transfer?.download && !(workspace ?? transfer?.folder) && flags.checkpoint)
    throw new InputError("--checkpoint needs --download or --workspace");
  if (!workspace && transfer?.folder && flags.keep)
    throw new InputError(
      "--keep does not apply to a shared folder, whose results stay until you delete the job",
    );
  if (workspace && flags.keep)
    throw new InputError(
      "--keep does not apply to a lasting workspace, whose files stay until you remove them",
    );
}

function withFileFlags(given: FileFields, flags: RunFlags, uploadBytes?: number): FileFields {
  const asked = transferOf(flags, given.transfer?.storage?.size ? 0 : uploadBytes);
  const storage = asked.storage && { storage: { ...given.transfer?.storage, ...asked.storage } };
  const transfer = Object.keys(asked).length > 0 && { transfer: { ...given.transfer, ...asked, ...storage } };
  return { ...given, ...transfer, ...(flags.workspace && { workspace: flags.workspace }) };
}

async function prepareDownload(
  { overwrite, upload, detach, to }: RunFlags,
  hasDownload: boolean,
): Promise<void> {
  if (hasDownload && !detach) await prepareFolder(to);
  else if (overwrite && !upload)
    throw new InputError("--overwrite needs --upload, or --download without --detach");
}

/** Writes the flags about files into the one piece of work that can take them, and checks the local side. */
export async function addFiles(objects: LoadedObject[], flags: RunFlags): Promise<void> {
  const able = kinds.filter(({ commands = {} }) => "takeFiles" in commands);
  const objectsOf = ({ api }: Kind): LoadedObject[] =>
    objects.filter(({ checked }) => checked?.resource === api.resource);
  const chosen = able.map(objectsOf).find((some) => some.length > 0) ?? [];
  const isAsked = Object.keys(transferOf(flags)).length > 0 || !!flags.workspace;
  if (isAsked && chosen.length !== 1)
    throw new InputError(
      `--upload, --download and --workspace need one ${anyOf(able.map(({ api }) => api.resource.kind))}, and the input holds ${chosen.length}`,
    );
  const upload = flags.upload && (await findUpload(flags.upload, { mayReuse: true }));
  let hasDownload = false;
  for (const kind of able) {
    for (const loaded of objectsOf(kind)) {
      if (loaded === chosen[0])
        loaded.object.spec = withFileFlags(loaded.object.spec as FileFields, flags, upload?.bytes);
      const spec = loaded.object.spec as FileFields;
      if (spec.transfer?.upload && !(flags.upload && loaded === chosen[0]))
        throw new InputError(`${loaded.place}: spec.transfer.upload is set, so name the files with --upload`);
      if (chosen.includes(loaded)) checkFlags(spec, flags);
      await kind.commands!.takeFiles!(loaded, flags, !upload || fitsWorkspace(upload));
      hasDownload ||= !!spec.transfer?.download;
    }
  }
  await prepareDownload(flags, hasDownload);
}
