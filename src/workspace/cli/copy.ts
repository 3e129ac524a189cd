import { stat } from "node:fs/promises";
import { basename, dirname, posix } from "node:path";
import type { RunFlags } from "../../commands.ts";
import type { Client } from "../../kube/client.ts";
import { normalizePath, type Tree } from "../../protocol/tree.ts";
import { InputError } from "../../terminal/errors.ts";
import { interruptSignal } from "../../terminal/interrupt.ts";
import { shown } from "../../terminal/names.ts";
import { findUpload } from "../../transfer/pack.ts";
import { toPodText } from "../../transfer/raw-names.ts";
import { longestWorkspaceName, workspaceName } from "../api/spec.ts";
import { type Access, NoWorkspaceError, withWorkspace } from "./connect.ts";
import { downloadTree, pathMatcher } from "./download.ts";
import { storageOf } from "./flags.ts";
import { prune } from "./supply.ts";
import { requireFit, sendUpload } from "./upload.ts";

/** `muster cp` to and from a workspace. */

type Flags = Pick<RunFlags, "overwrite" | "workspaceSize" | "workspaceClass"> & {
  image?: string;
  rank?: number;
};

/** A path in a workspace. Its top is the empty text. */
export function pathWithin(path: string): string {
  const plain = normalizePath(`./${path}`);
  if (plain.split("/")[0] === "..") throw new InputError(`${shown(path)} leads out of the workspace`);
  return plain;
}

async function copyTo(access: Access, sources: string[], path: string, flags: Flags): Promise<void> {
  const { overwrite, image } = flags;
  const inner = pathWithin(path);
  const isPlainlyFolder = sources.length > 1 || !inner || path.endsWith("/");
  const upload = await findUpload(sources, { overwrite });
  requireFit(upload);
  const request = {
    ...access.request,
    storage: storageOf(flags, upload.bytes),
    pod: image ? { image } : undefined,
  };
  await withWorkspace({ ...access, request }, async (workspace) => {
    await prune(access.client, request, workspace);
    const isHolder = ([each, { kind }]: [string, { kind: string }]): boolean =>
      each.startsWith(`${toPodText(inner)}/`) || (each === toPodText(inner) && kind === "folder");
    const isFolder = isPlainlyFolder || (await workspace.call("head", null)).tree.some(isHolder);
    const as = isFolder ? undefined : posix.basename(inner);
    const latest = await findUpload(sources, { overwrite, isQuiet: true, mayReuse: true, as });
    await sendUpload(workspace, access.request.name, latest, {
      folder: isFolder ? inner : pathWithin(posix.dirname(inner)),
    });
  });
}

/** What a path or a pattern matches, without the folders that lead to it, unless those have a pattern too. */
function select(all: Tree, path: string, as?: string): Tree {
  const matches = pathMatcher(path);
  const parent = pathWithin(posix.dirname(path));
  const skipped = parent && !/[*?[]/.test(parent) ? toPodText(parent).length + 1 : 0;
  const renamed = (each: string): string => (as ? each.replace(/^[^/]*/, () => toPodText(as)) : each);
  return new Map(
    [...all].flatMap(([each, entry]) =>
      matches(each) ? [[renamed(each.slice(skipped)), entry] as const] : [],
    ),
  );
}

async function copyFrom(access: Access, path: string, local: string, overwrite?: boolean): Promise<void> {
  const [{ name }, inner] = [access.request, pathWithin(path)];
  const isFolder =
    !inner ||
    local.endsWith("/") ||
    /[*?[]/.test(inner) ||
    !!(await stat(local).catch(() => undefined))?.isDirectory();
  await withWorkspace(access, async (workspace) => {
    const tree = select(
      new Map((await workspace.call("view", null)).tree),
      inner,
      isFolder ? undefined : basename(local),
    );
    if (tree.size === 0)
      throw new Error(
        inner ? `nothing in the workspace ${name} matches ${shown(path)}` : `the workspace ${name} is empty`,
      );
    await downloadTree(workspace, tree, { name, to: isFolder ? local : dirname(local), overwrite });
  });
}

export async function copyWithWorkspace(
  { client, namespace }: { client: Client; namespace: string },
  { name, path }: { name: string; path: string },
  { sources, destination }: { sources?: string[]; destination?: string },
  flags: Flags,
): Promise<void> {
  if (flags.rank !== undefined) throw new InputError("a workspace has no ranks");
  if (!workspaceName.safeParse(name).success)
    throw new InputError(
      `a workspace's name is up to ${longestWorkspaceName} lower-case letters, digits and dashes`,
    );
  const access = { client, request: { namespace, name }, signal: interruptSignal() };
  try {
    await (sources
      ? copyTo(access, sources, path, flags)
      : copyFrom(access, path, destination!, flags.overwrite));
  } catch (cause) {
    if (access.signal.aborted) process.exitCode = access.signal.reason as number;
    else if (sources && cause instanceof NoWorkspaceError)
      throw new InputError(
        `${cause.message}; to make it, add --image with an image for its pod, such as your job's`,
        { cause },
      );
    else throw cause;
  }
}
