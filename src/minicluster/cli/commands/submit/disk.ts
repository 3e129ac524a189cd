import { quantityValue } from "../../../../schema/fields.ts";
import { InputError } from "../../../../terminal/errors.ts";
import { byteSize } from "../../../../terminal/meter.ts";
import { printStderr } from "../../../../terminal/terminal.ts";
import { findUpload, type Upload } from "../../../../transfer/pack.ts";
import { hasLastingWorkingDir } from "../../../api/lasting-volumes.ts";
import type { MiniCluster } from "../../../api/minicluster.ts";
import { type Plan, planFor } from "../../../plan/plan.ts";
import { type Draft, withMain } from "./manifest.ts";

/** Asks for the disk that an upload needs. Some clusters give a pod only 1 GiB unless it asks, and evict it beyond that. */

export const diskResource = "ephemeral-storage";

/** What a namespace says about each pod's disk, in bytes. */
export interface DiskRules {
  /** The limit that a LimitRange gives to a container that has none. */
  usual?: number;
  least?: number;
  most?: number;
  /** The lowest limit that a quota puts on the disk of all pods together. */
  total?: number;
}

const mebibyte = 2 ** 20;
/** What GKE Autopilot gives by default. The work keeps this much beside the upload, if the namespace has no figure. */
const usualBytes = 1024 * mebibyte;
/** A file takes whole blocks of the disk, and has headers in the archive. */
const overheadBytes = 4096;

/**
 * The disk that an upload takes in each pod. If there are several pods, each keeps a second copy to send to the others.
 * An upload that waits in a workspace needs none. A copy on a claim takes none of the pod's disk.
 */
function bytesNeeded({ spec, main, maxSize }: Plan, { bytes, items }: Upload, isStaged: boolean): number {
  const isOnClaim = hasLastingWorkingDir(spec, main);
  const copies = Number(!isOnClaim) + Number(maxSize > 1 && (isOnClaim || !isStaged));
  return copies * (bytes + items.length * overheadBytes);
}

function describeNeed(bytes: number): string {
  return `the upload takes ${byteSize(bytes)} of each pod's disk`;
}

/** The MiB to ask for. It is unset if the pods have room without asking. */
function mebibytesFor(
  needed: number,
  pods: number,
  { usual, least = 0, most = Infinity, total = Infinity }: DiskRules,
): number | undefined {
  const room = usual ?? usualBytes;
  const allowed = Math.min(most, total / pods);
  if (needed < room / 10) return undefined;
  if (needed <= allowed)
    return Math.min(Math.ceil(Math.max(needed + room, least) / mebibyte), Math.floor(allowed / mebibyte));
  // A quota does not count the disk of a pod that states none.
  if (usual === undefined && most === Infinity) return undefined;
  throw new InputError(
    `${describeNeed(needed)}, and the namespace's ${allowed === most ? "LimitRange" : "quota"} allows ${byteSize(Math.floor(allowed))}; upload less, or use fewer pods or a --claim`,
  );
}

/** A draft that asks for room for its upload, unless that is small or the user has given a figure. */
export async function withDisk(
  draft: Draft,
  parsed: MiniCluster,
  { paths, isStaged, flag = "--disk" }: { paths: string[]; isStaged: boolean; flag?: string },
  rules: DiskRules = {},
): Promise<Draft> {
  // A dry run needs no files, and a real one reports those that it cannot read.
  const upload = await findUpload(paths, { isQuiet: true }).catch(() => undefined);
  if (!upload) return draft;
  const plan = planFor(parsed);
  const needed = bytesNeeded(plan, upload, isStaged);
  const takes = describeNeed(needed);
  const { limits, requests } = plan.main.resources ?? {};
  const given = limits?.[diskResource] ?? requests?.[diskResource];
  if (given !== undefined) {
    if (quantityValue(given) < needed)
      printStderr(`muster: warning: ${takes}, and the job asks for only ${given}`);
    return draft;
  }
  const mebibytes = mebibytesFor(needed, plan.maxSize, rules);
  if (!mebibytes) return draft;
  const size = `${mebibytes}Mi`;
  printStderr(`muster: ${takes}, so each pod asks for ${size}; ${flag} sets another size`);
  // A limit would cap the work's own files. It is set only where the namespace would set a lower one.
  const amounts = { [diskResource]: size };
  const hasLimit = rules.usual !== undefined || Number.isFinite(rules.most);
  return withMain(draft, { resources: { requests: amounts, limits: hasLimit ? amounts : undefined } });
}
