import { keepSecondsOf } from "../api/files.ts";
import { hasLastingWorkingDir } from "../api/lasting-volumes.ts";
import { annotations, paths } from "../api/names.ts";
import { placesInputs } from "../controller/children/user-files.ts";
import type { Plan } from "../controller/plan.ts";
import { floodPort, uploadPort } from "../runtimes/network.ts";
import { reportFields } from "./report.ts";
import type { Setting, Settings } from "./setting.ts";
import { flagSetting, numberSetting, settingFileName, textSetting } from "./setting.ts";

/** The settings that every runtime's pods have. */
export const commonSettings = {
  name: textSetting("The MiniCluster's name.", ({ name }) => name),
  owner: textSetting(
    "Its UID. The operator overwrites this when the work ends, so that no later pod runs it.",
    ({ cluster }) => cluster.metadata.uid,
  ),
  base: textSetting("Where the shared volume is mounted.", ({ sharedPath }) => sharedPath),
  home: textSetting("The home folder for a user who has none.", () => paths.home),
  facts: textSetting("The folder in which the pod's annotations appear as files.", () => paths.podFacts),
  scriptFile: textSetting("Where `commands.script` is saved once it has been expanded.", () => paths.script),
  reportFile: textSetting(
    "The file that becomes the container's termination message.",
    () => "/dev/termination-log",
  ),
  reportFields: textSetting("The names of the report's fields, with spaces between.", () =>
    reportFields.join(" "),
  ),
  position: numberSetting("The main container's position in `containers`.", ({ mainIndex }) => mainIndex),
  mode: textSetting("`submit`, `launcher`, `batch`, `batchRaw` or `interactive`.", ({ mode }) => mode),
  command: textSetting("`command`, not yet expanded.", ({ main }) => main.command),
  prefix: textSetting("`commands.prefix`, not yet expanded.", ({ main }) => main.commands?.prefix),
  launcherFlags: textSetting("`launcherFlags`, not yet expanded.", ({ spec }) => spec.launcherFlags),
  hosts: textSetting("The host names of all pods, as a Flux host list.", ({ name, maxSize }) =>
    maxSize > 1 ? `${name}-[0-${maxSize - 1}]` : `${name}-0`,
  ),
  mainHost: textSetting("The lead's host name.", ({ name }) => `${name}-0`),
  domain: textSetting("The DNS suffix that follows a pod's host name.", ({ domain }) => domain),
  size: numberSetting(
    "The number of pods that the cluster was created with.",
    ({ initialSize }) => initialSize,
  ),
  tasks: numberSetting("`tasks`.", ({ spec }) => spec.tasks),
  retries: numberSetting("`retries`.", ({ spec }) => spec.retries ?? 0),
  backoffLimit: numberSetting("`backoffLimit`.", ({ backoffLimit }) => backoffLimit),
  whyLossIsFinal: textSetting(
    "If this is set, work that has lost a worker is not run again, and this text says why.",
    () => undefined,
  ),
  remote: flagSetting(
    "Whether the lead is in another cluster, so that every pod here is a worker.",
    ({ isRemote }) => isRemote,
  ),
  tellWorkers: flagSetting(
    "Whether the lead tells the workers that the work has ended, so that they run `post`.",
    ({ main }) => !!main.commands?.post,
  ),
  stopSignal: textSetting("`termination.signal`.", ({ spec }) => spec.termination?.signal ?? "SIGTERM"),
  graceSeconds: numberSetting("How long a task has after that signal.", ({ graceSeconds }) => graceSeconds),
  stopSeconds: numberSetting(
    "How long the lead's launcher has between SIGTERM and SIGKILL, once its tasks have stopped.",
    () => 0,
  ),
  deadlineSeconds: numberSetting("`deadlineSeconds`.", ({ spec }) => spec.deadlineSeconds || undefined),
  timeLimit: numberSetting("`timeLimitSeconds`.", ({ spec }) => spec.timeLimitSeconds),
  stallSeconds: numberSetting("`stallTimeoutSeconds`.", ({ spec }) => spec.stallTimeoutSeconds),
  taskVariables: textSetting(
    "The launcher's variables for a task's number, the number of tasks, and the task's number within its pod.",
    () => "MUSTER_TASK MUSTER_TASKS MUSTER_LOCAL_TASK",
  ),
  launcherKillsAtOnce: flagSetting(
    "Whether the launcher kills the other tasks, and drops their output, as soon as one has failed.",
    () => false,
  ),
  spared: textSetting(
    "A pattern for the command lines of the runtime's own processes, which are not signalled with a task.",
    () => undefined,
  ),
  logDirectory: textSetting("`logging.directory`.", ({ spec }) => spec.logging.directory),
  placesInputs: flagSetting("Whether the spec has `files`, `transfer`, `args` or `rawScript`.", placesInputs),
  writesFiles: flagSetting(
    "Whether it has one of the first two.",
    ({ spec }) => !!(spec.files ?? spec.transfer),
  ),
  workingDir: textSetting("`workingDir`.", ({ main }) => main.workingDir),
  workingDirLasts: flagSetting("Whether that is on a volume that outlasts the pod.", ({ spec, main }) =>
    hasLastingWorkingDir(spec, main),
  ),
  upload: flagSetting("`transfer.upload`.", ({ spec }) => spec.transfer?.upload),
  uploadPort: numberSetting("The port on which each pod offers the upload to the others.", (plan) =>
    plan.spec.transfer?.upload && plan.maxSize > 1 ? uploadPort(plan) : undefined,
  ),
  floodPort: numberSetting(
    "The port on which the lead takes a flood of output from the other pods.",
    floodPort,
  ),
  keepSeconds: numberSetting("How long the pods wait for their results to be downloaded.", ({ spec }) =>
    keepSecondsOf(spec.transfer),
  ),
  keyFile: textSetting(
    "The file with a secret that only this cluster's pods have.",
    (plan) => plan.runtime.podChanges?.(plan).secretFile?.key,
  ),
  readerExpected: flagSetting(
    "Whether `muster run` is about to connect to the lead, to read its output.",
    ({ cluster }) => cluster.metadata.annotations?.[annotations.readerExpected] === "true",
  ),
  interface: textSetting("`network.interface`.", ({ spec }) => spec.network?.interface),
  quiet: flagSetting("`logging.quiet`.", ({ spec }) => spec.logging.quiet),
  strict: flagSetting("`logging.strict`.", ({ spec }) => spec.logging.strict),
  debug: flagSetting("`logging.debug`.", ({ spec }) => spec.logging.debug),
  timed: flagSetting("`logging.timed`.", ({ spec }) => spec.logging.timed),
} satisfies Settings;

/** The settings of one MiniCluster, as files for its entrypoint ConfigMap. */
export function settingFiles(plan: Plan): Record<string, string> {
  const files: Record<string, string> = {};
  for (const [name, setting] of Object.entries<Setting>({ ...commonSettings, ...plan.runtime.settings })) {
    const value = setting.value(plan);
    if (value || value === 0) files[settingFileName(name)] = String(value);
  }
  return files;
}
