import { isDeepStrictEqual } from "node:util";
import type { RunFlags, Services } from "../../../commands.ts";
import { examine, type LoadedObject, load } from "../../../manifests/load.ts";
import { readSources } from "../../../manifests/sources.ts";
import { InputError } from "../../../terminal/errors.ts";
import { shown } from "../../../terminal/names.ts";
import type { Format } from "../../../terminal/serialize.ts";
import { printStderr } from "../../../terminal/terminal.ts";
import { type MiniCluster, miniClusters, storedSpecOf } from "../../api/minicluster.ts";
import { findPredecessors } from "./submit/after.ts";
import { withDisk } from "./submit/disk.ts";
import { check, findDemands, printManifest } from "./submit/draft.ts";
import type { JobFlags } from "./submit/flags.ts";
import { findInputFor } from "./submit/input.ts";
import { submitInto } from "./submit/into.ts";
import { type Draft, newDraft, type Work, withFlags } from "./submit/manifest.ts";
import { matrixWarnings } from "./submit/matrix.ts";
import { withDemands } from "./submit/namespace.ts";
import { checkSpread, type GivenFlags, sizesOf } from "./submit/scaling.ts";
import { checkScript, readPre, readScript, slurmWarnings } from "./submit/scripts.ts";

type Flags = JobFlags & RunFlags & { into?: string; output?: Format };

/** The MiniCluster of `-f`, and the objects that go with it. */
async function readBase(
  { checkers }: Services,
  file: string,
  { namespace }: Flags,
): Promise<{ draft: Draft; others: LoadedObject[] }> {
  const sources = await readSources([file]);
  const examined = examine(checkers, sources, { namespace });
  // The manifest's warnings are printed later, once the flags have been applied to it.
  const objects = examined.diagnostics.some(({ severity }) => severity === "error")
    ? load(checkers, sources, { namespace })
    : examined.objects;
  const clusters = objects.filter(({ checked }) => checked?.resource === miniClusters);
  if (clusters.length !== 1)
    throw new InputError(`${file}: holds ${clusters.length} MiniClusters, and -f needs one`);
  return {
    draft: clusters[0]!.object as unknown as Draft,
    others: objects.filter((each) => each !== clusters[0]),
  };
}

/** The manifest that the flags change, and the objects that go with it. */
async function baseOf(
  services: Services,
  work: Work,
  flags: Flags,
  given: GivenFlags<Flags>,
): ReturnType<typeof readBase> {
  const base = flags.file ? await readBase(services, flags.file, flags) : undefined;
  checkSpread(given, base?.draft);
  return base ?? { draft: newDraft(work, flags), others: [] };
}

/** Refuses a command line on which a word may have gone to the wrong side of `--`. */
function checkProgram(args: string[]): void {
  const words = process.argv.slice(2);
  const program = words.includes("--")
    ? words.slice(words.indexOf("--") + 1)
    : words.slice(words.length - args.length);
  if (isDeepStrictEqual(program, args)) return;
  throw new InputError(
    `${shown(args[0] ?? "")} belongs to no flag; put the program after --, give each file its own --upload, and quote patterns`,
  );
}

function checkFlags(args: string[], flags: Flags): void {
  if (flags.concurrency && !flags.matrix)
    throw new InputError("--concurrency needs --matrix, or a list for -N");
  if (flags.workdir && !flags.into && !flags.workdir.startsWith("/"))
    throw new InputError("--workdir must be an absolute path");
  if (/^\d+$/.test(flags.namespace ?? "") && !flags.tasks)
    throw new InputError(
      `-n names a namespace, as with kubectl; for ${flags.namespace} tasks, use --tasks, or for a job script \`muster sbatch\``,
    );
  if (flags.runtime === "slurm" && !flags.interactive)
    throw new InputError("--runtime slurm needs --interactive; `muster sbatch` runs a job script");
  if (flags.interactive && args.length > 0)
    throw new InputError("--interactive runs no program; use --into afterwards");
  if (flags.output && !flags.dryRun)
    throw new InputError("-o is the format for --dry-run; redirect the output to save it");
}

function startsFromWorkspace({ workspace, upload, detach, matrix, after, checkpoint }: Flags): boolean {
  return !!(workspace ?? (upload && (detach ?? matrix ?? after ?? checkpoint)));
}

export async function submit(services: Services, args: string[], given: GivenFlags<Flags>): Promise<void> {
  checkProgram(args);
  const flags: Flags = { ...given, pods: undefined, ...sizesOf(given) };
  checkFlags(args, flags);
  const work: Work = {
    args,
    script: flags.script === undefined ? undefined : await readScript(flags.script),
    pre: flags.pre && (await readPre(flags.pre)),
  };
  await checkScript(work, flags, async () => {
    const { object } = await services.find(miniClusters, flags.into!, flags);
    return storedSpecOf(object).runtime;
  });
  for (const warning of [...matrixWarnings(flags.matrix ?? [], work), ...slurmWarnings(work, flags)])
    printStderr(`muster: warning: ${warning}`);
  if (flags.into) return submitInto(services, flags.into, work, flags);
  const base = await baseOf(services, work, flags, given);
  let draft = withFlags(base.draft, work, flags);
  const parsed = check(services, draft, flags, { isFinal: false }).checked?.parsed as MiniCluster;
  const demands = await findDemands(services, parsed, flags);
  if (flags.after && !flags.dryRun) {
    const { client, namespace } = services.connect(flags);
    const after = await findPredecessors(client, parsed.metadata.namespace ?? namespace, flags.after);
    draft = { ...draft, spec: { ...draft.spec, after } };
  }
  const isStaged = startsFromWorkspace(flags);
  if (demands) draft = withDemands(draft, parsed, demands, { hasWorkspace: isStaged || !!flags.download });
  if (flags.upload) draft = await withDisk(draft, parsed, { paths: flags.upload, isStaged }, demands?.disk);
  const input = await findInputFor(parsed, flags);
  if (input) draft = { ...draft, spec: { ...draft.spec, stdin: input.kind } };
  const scriptFile = flags.script === "-" || flags.dryRun ? undefined : flags.script;
  const manifest = flags.matrix ? services.sweeper.manifestOf(draft, { ...flags, scriptFile }) : draft;
  const objects = [...base.others, check(services, manifest, flags, { isFinal: true })];
  return flags.dryRun
    ? printManifest(objects, flags)
    : services.runObjects(objects, { ...flags, input }, true);
}
