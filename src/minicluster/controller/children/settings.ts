import { fileNames, type Settings, type WorkspaceSettings } from "../../../protocol/settings.ts";
import { workspacePort } from "../../../workspace/api/names.ts";
import { defaultCheckpointSeconds } from "../../../workspace/api/spec.ts";
import { hasExactWork } from "../../api/container.ts";
import { hasLastingWorkingDir, isOnLastingVolume } from "../../api/lasting-volumes.ts";
import { annotations, paths } from "../../api/names.ts";
import { coresOf, gpusOf } from "../../plan/limits.ts";
import type { Plan } from "../../plan/plan.ts";
import { leadAddressOf } from "../../plan/plan.ts";
import { runtimeOf } from "../../runtimes/index.ts";
import { portsOf } from "../../runtimes/network.ts";
import { specFileEntries } from "./user-files.ts";

/**
 * Whether the agent chooses the working directory. It makes a missing one as the container's user, where the container
 * runtime would make it as root.
 */
export function choosesWorkingDir({ spec, main }: Plan): boolean {
  return !!(spec.files ?? spec.transfer ?? spec.workspace) || hasExactWork(main);
}

function workspaceSettings({
  cluster,
  name,
  spec,
  workspace,
  initialSize,
}: Plan): WorkspaceSettings | undefined {
  if (!workspace) return undefined;
  const { request, run, isRequired, keepsAll, sources } = workspace;
  const { step, upload, checkpointSeconds = defaultCheckpointSeconds } = spec.transfer ?? {};
  const job = {
    uid: cluster.metadata.uid ?? "",
    name,
    number: step?.attempt ?? 1,
    run,
    step: step?.name ?? "job",
    index: step?.index ?? 0,
    label: step?.folder ?? name,
    after: step?.after ?? [],
    sources,
    size: initialSize,
    hasUpload: isRequired && !!upload,
  };
  return { name: request.name, port: workspacePort, job, isRequired, keepsAll, checkpointSeconds };
}

function downloadSettings({ spec, main }: Plan): Settings["download"] {
  const { download, keepSeconds } = spec.transfer ?? {};
  const claimFolder =
    main.workingDir && isOnLastingVolume(spec, main, main.workingDir, true) ? main.workingDir : undefined;
  return download?.length ? { patterns: download, keepSeconds, claimFolder } : undefined;
}

/** What the agents of one MiniCluster are told. */
export function agentSettings(plan: Plan): Settings {
  const { name, spec, main, maxSize } = plan;
  const { directory, quiet, strict, debug, timed } = spec.logging;
  return {
    name,
    runtime: spec.runtime,
    paths: {
      shared: plan.sharedPath,
      home: paths.home,
      annotations: paths.podFacts,
      script: paths.script,
      hosts: "/etc/hosts",
      report: "/dev/termination-log",
    },
    position: plan.mainIndex,
    usesEntrypoint: main.useEntrypoint,
    mode: plan.mode,
    prefix: main.commands?.prefix,
    launcherFlags: spec.launcherFlags,
    hosts: maxSize > 1 ? `${name}-[0-${maxSize - 1}]` : `${name}-0`,
    mainHost: `${name}-0`,
    domain: plan.domain,
    leadName: leadAddressOf(plan),
    linkPort: portsOf(plan).link,
    probePort: portsOf(plan).probe,
    runtimePort: portsOf(plan).runtime,
    interface: spec.network?.interface || undefined,
    hostNames: spec.network?.hostNames,
    isRemote: plan.isRemote,
    size: plan.initialSize,
    maxSize,
    tasks: spec.tasks,
    cores: coresOf(plan),
    gpus: gpusOf(plan),
    retries: spec.retries ?? 0,
    backoffLimit: plan.backoffLimit,
    stopSignal: spec.termination?.signal ?? "SIGTERM",
    graceSeconds: plan.graceSeconds,
    deadlineSeconds: spec.deadlineSeconds || undefined,
    timeLimitSeconds: spec.timeLimitSeconds,
    holdSeconds: plan.isRemote ? undefined : spec.holdSeconds,
    stallSeconds: spec.stallTimeoutSeconds,
    choosesWorkingDir: choosesWorkingDir(plan),
    workingDir: main.workingDir,
    workingDirLasts: hasLastingWorkingDir(spec, main),
    shareWorkingDir: spec.shareWorkingDir,
    writesFiles: !!(spec.files ?? spec.transfer ?? spec.workspace),
    files: specFileEntries(spec).flatMap(({ path }, index) =>
      path.startsWith("/") ? [] : [{ path, source: fileNames.specFile(index) }],
    ),
    hasUpload: !!spec.transfer?.upload && !plan.workspace?.isRequired,
    stdin: spec.stdin,
    download: downloadSettings(plan),
    workspace: workspaceSettings(plan),
    isReaderExpected: plan.cluster.metadata.annotations?.[annotations.readerExpected] === "true",
    logging: { directory, quiet, strict, debug, timed },
    ...runtimeOf(plan).settings(plan),
  };
}
