import type { Role } from "../../../../agent/roles.ts";
import { resolvePath } from "../../../../agent/system/files.ts";
import { now } from "../../../../agent/system/loop.ts";
import type { Message } from "../../../../protocol/frames.ts";
import type { Variables } from "../../../../protocol/link.ts";
import { fileNames } from "../../../../protocol/settings.ts";
import type { Allocation } from "./allocation.ts";
import type { ControlAnswer, ControlRequest, RequeueMessage } from "./messages.ts";

/** The agent's side of `scontrol`. Any pod answers, since a task may ask too. */

function formatDuration(total: number): string {
  const [days, ...clock] = [total / 86_400, (total / 3600) % 24, (total / 60) % 60, total % 60].map(
    Math.floor,
  );
  return `${days ? `${days}-` : ""}${clock.map((part) => String(part).padStart(2, "0")).join(":")}`;
}

export function formatTime(seconds: number): string {
  return new Date(seconds * 1000).toISOString().slice(0, 19);
}

function describeMemory({ SLURM_MEM_PER_NODE: perNode = "0", SLURM_MEM_PER_CPU: perCpu }: Variables): string {
  const megabytes = Number(perCpu ?? perNode);
  const amount = megabytes % 1024 ? `${megabytes}M` : `${megabytes / 1024}${megabytes ? "G" : ""}`;
  return `MinMemory${perCpu ? "CPU" : "Node"}=${amount}`;
}

/** The fields of Slurm's that have a meaning here, in Slurm's order. */
function describeJob(
  { pod }: Role,
  { job, capacity, hosts, folder, files }: Allocation,
  own: Variables,
): string[] {
  const { timeLimitSeconds: limit, backoffLimit, tasks, position } = pod.settings;
  const start = Number(own.SLURM_JOB_START_TIME) || pod.introduction.startedAt / 1000;
  const cpus = capacity.cpus * hosts.length;
  const ofArray = job.array ? ` ArrayJobId=${job.jobId} ArrayTaskId=${own.SLURM_ARRAY_TASK_ID}` : "";
  const gpus = capacity.gpus ? `,gres/gpu=${capacity.gpus * hosts.length}` : "";
  return [
    `JobId=${own.SLURM_JOB_ID}${ofArray} JobName=${own.SLURM_JOB_NAME}`,
    `UserId=${job.user ?? ""}(${own.SLURM_JOB_UID}) Account=${own.SLURM_JOB_ACCOUNT ?? "(null)"} QOS=${own.SLURM_JOB_QOS ?? "(null)"}`,
    `JobState=RUNNING Reason=None Dependency=${own.SLURM_JOB_DEPENDENCY ?? "(null)"}`,
    `Requeue=${Number(backoffLimit > 0)} Restarts=${own.SLURM_RESTART_COUNT ?? 0} BatchFlag=${Number(!pod.isStanding)}`,
    `RunTime=${formatDuration(Math.max(0, now() / 1000 - start))} TimeLimit=${limit ? formatDuration(limit) : "UNLIMITED"}`,
    `StartTime=${formatTime(start)} EndTime=${limit ? formatTime(start + limit) : "Unknown"}`,
    `Partition=${own.SLURM_JOB_PARTITION ?? "(null)"}`,
    `NodeList=${own.SLURM_JOB_NODELIST}`,
    `BatchHost=${hosts[0]}`,
    `NumNodes=${hosts.length} NumCPUs=${cpus} NumTasks=${tasks || hosts.length} CPUs/Task=${job.cpusPerTask ?? 1}`,
    `TRES=cpu=${cpus},node=${hosts.length}${gpus}`,
    `MinCPUsNode=${capacity.cpus} ${describeMemory(own)}`,
    `Command=${job.script ? resolvePath(own.SLURM_SUBMIT_DIR!, job.script) : pod.container.path(fileNames.rawScript(position))}`,
    ...[`WorkDir=${folder}`, `StdErr=${files.error}`, `StdIn=${files.input}`, `StdOut=${files.output}`],
  ];
}

function answer(
  role: Role,
  allocation: Allocation,
  { action, job }: ControlRequest,
): Omit<ControlAnswer, "type"> {
  const { pod, runner, uplink } = role;
  const own = { ...pod.state.environment, ...runner.attempt?.setup.variables };
  const { SLURM_JOB_ID: id, SLURM_ARRAY_JOB_ID: arrayId, SLURM_ARRAY_TASK_ID: index } = own;
  const names = [id, arrayId && `${arrayId}_${index}`, action === "show" && arrayId];
  if (job && !names.includes(job))
    return {
      error: `scontrol: error: Invalid job id specified: a job reaches only itself, ${id}; for others use \`muster status\``,
    };
  if (action === "show") return { lines: describeJob(role, allocation, own) };
  if (pod.settings.backoffLimit === 0 || pod.isStanding)
    return { error: `Requested operation is presently disabled for job ${id}` };
  if (!runner.member.acceptsTasks)
    return {
      error: `scontrol: error: job ${id} is being stopped already; to requeue it before its time limit, use --signal`,
    };
  uplink.lead?.link.send<RequeueMessage>({ type: "slurm-requeue" });
  return {};
}

export function serveControl(role: Role, allocation: Allocation): void {
  role.pod.control.serve<ControlRequest, Message, ControlAnswer>("slurm-control", (request, caller) =>
    caller.send({ type: "answer", ...answer(role, allocation, request) }),
  );
}
