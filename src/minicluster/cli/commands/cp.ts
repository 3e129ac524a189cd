import { stat } from "node:fs/promises";
import { basename, dirname, posix } from "node:path";
import type { RunFlags, Services } from "../../../commands.ts";
import type { Client } from "../../../kube/client.ts";
import { InputError } from "../../../terminal/errors.ts";
import { interruptSignal } from "../../../terminal/interrupt.ts";
import { shown } from "../../../terminal/names.ts";
import type { ConnectionFlags } from "../../../terminal/options.ts";
import { findUpload } from "../../../transfer/pack.ts";
import { miniClusters } from "../../api/minicluster.ts";
import { nameRanks, type Rank } from "../../controller/status/ranks.ts";
import { gather } from "../files/gather.ts";
import { PodTransfer } from "../files/pod-transfer.ts";
import { putInPods } from "../files/upload.ts";
import { awaitPodsAfterUpload, findRunningRank, listRunningRanks } from "../ranks.ts";

interface Flags extends ConnectionFlags, Pick<RunFlags, "workspaceSize" | "workspaceClass"> {
  image?: string;
  rank?: number;
  overwrite?: boolean;
}

interface Pods {
  client: Client;
  name: string;
  ranks: Rank[];
  signal: AbortSignal;
}

/** Splits `NAME:PATH` or `workspace/NAME:PATH`. As with scp, a local path that has a colon is written with `./` before it. */
function remoteOf(operand: string): { name: string; path: string; isWorkspace: boolean } | undefined {
  const [, kind, name, path] = /^(workspace\/)?([a-z0-9][-a-z0-9.]*):(.*)$/s.exec(operand) ?? [];
  return name ? { name, path: path || ".", isWorkspace: !!kind } : undefined;
}

async function copyTo(
  { client, ranks, signal }: Pods,
  sources: string[],
  path: string,
  { overwrite }: Flags,
): Promise<void> {
  const isFolder =
    sources.length > 1 ||
    /(^\.|\/)$/.test(path) ||
    (await new PodTransfer(client, ranks[0]!.pod, signal).look(path)).isFolder;
  const upload = await findUpload(sources, {
    as: isFolder ? undefined : posix.basename(path),
    overwrite,
    keepsAll: true,
  });
  await putInPods(client, ranks, { upload, folder: isFolder ? path : posix.dirname(path), signal });
}

async function copyFrom(
  { client, name, ranks, signal }: Pods,
  path: string,
  local: string,
  flags: Flags,
): Promise<void> {
  const last = posix.basename(path);
  const isFolder =
    local.endsWith("/") ||
    /[*?[]|^\.?$/.test(last) ||
    !!(await stat(local).catch(() => undefined))?.isDirectory();
  // A pattern before the last slash may match several folders, whose files then keep their whole paths.
  const [from, pattern] = /[*?[]/.test(posix.dirname(path))
    ? [".", path]
    : [posix.dirname(path), last || "."];
  const place = isFolder ? { to: local } : { to: dirname(local), as: basename(local) };
  const download = { name, from, patterns: [pattern], ...place, overwrite: flags.overwrite, signal };
  const { unmatched, gone, hasFailed } = await gather(client, ranks, download);
  if (gone.length > 0)
    throw new Error(`${nameRanks(gone.sort((a, b) => a - b))} ended before the copy was complete`);
  if (unmatched.length > 0 && !hasFailed) throw new Error(`nothing in ${name} matches ${shown(path)}`);
  process.exitCode = Number(hasFailed);
}

export async function cp(services: Services, operands: string[], flags: Flags): Promise<void> {
  const [sources, destination = ""] = [operands.slice(0, -1), operands.at(-1)];
  const [from, to] = [sources.flatMap((source) => remoteOf(source) ?? []), remoteOf(destination)];
  const remote = to ?? from[0];
  if (!remote || sources.length === 0 || (to ? from.length > 0 : sources.length > 1))
    throw new InputError(
      "use `muster cp PATH... NAME:[FOLDER]` or `muster cp NAME:PATH FOLDER`; for a workspace, NAME is workspace/NAME",
    );
  if (remote.isWorkspace) {
    const { copyWithWorkspace } = await import("../../../workspace/cli/copy.ts");
    return copyWithWorkspace(services.connect(flags), remote, to ? { sources } : { destination }, flags);
  }
  const { client, object } = await services.find(miniClusters, remote.name, flags);
  const cluster = await awaitPodsAfterUpload(client, object);
  const ranks =
    flags.rank === undefined
      ? await listRunningRanks(client, cluster)
      : [await findRunningRank(client, cluster, flags.rank)];
  const signal = interruptSignal();
  const pods = { client, name: remote.name, ranks, signal };
  try {
    await (to ? copyTo(pods, sources, to.path, flags) : copyFrom(pods, remote.path, destination, flags));
  } catch (error) {
    if (!signal.aborted) throw error;
    process.exitCode = signal.reason as number;
  }
}
