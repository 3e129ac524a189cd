/** Compares a MiniCluster's result with its tasks' marks. Each check returns a line for each broken promise. */
import { attemptsOf, haveOverlapped, storyOf } from "../support/marks.ts";

/** The marks with which a task fails by itself, and what status must then say of it. */
const failures = {
  exit: { reason: "WorkloadFailed", exitCode: 3 },
  crash: { reason: "WorkloadFailed", exitCode: 139, signal: "SIGSEGV" },
  memory: { reason: "OutOfMemory", exitCode: 137, signal: "SIGKILL" },
};

const failureOf = (task) => failures[task.events.at(-1)];
const hasFinished = ({ events }) => events.at(-1) === "finish";
const linesOf = (attempt, { task, events }) =>
  events.filter((event) => event === "print").map((_, index) => `${attempt.name} ${task} ${index + 1}`);

function namesFailedTask({ reason, failure = {} }, attempt) {
  const task = attempt?.tasks.find((each) => each.task === failure.task);
  const expected = task && failureOf(task);
  const said = { ...failure, reason };
  const truth = { ...expected, pod: task?.pod, node: task?.node };
  return !!expected && Object.entries(truth).every(([field, value]) => said[field] === value);
}

function isTrue(work, status, last) {
  const haveAllFinished = last?.tasks.length === work.size && last.tasks.every(hasFinished);
  switch (status.reason) {
    case "Completed":
      return haveAllFinished;
    case "FilesLost":
      return haveAllFinished && (work.losses.length > 0 || !!work.mayBeUnknown);
    case "BackoffLimitExceeded":
      return work.losses.length > work.backoffLimit;
    case "NodeLost":
      return (
        work.nodeLoss?.action === "Fail" && work.losses.some((loss) => loss.includes(status.failure.node))
      );
    case "OutcomeUnknown":
      return !!work.mayBeUnknown;
    default:
      return namesFailedTask(status, last);
  }
}

function* checkReruns(work, attempts, status) {
  const allowed = 1 + work.losses.length;
  if (attempts.length > allowed || status?.attempts > allowed)
    yield "no reruns: it ran more often than it lost pods";
  if (status?.attempts < attempts.length && !work.mayBeUnknown)
    yield "no reruns: status has not counted every attempt";
  if (attempts.some(({ tasks }) => new Set(tasks.map(({ task }) => task)).size < tasks.length))
    yield "no reruns: a task ran twice in one attempt";
  if (haveOverlapped(attempts) && !(work.wasCutOff && work.nodeLoss?.action === "Replace"))
    yield "no reruns: two attempts ran at once";
}

/** A task that does not end by itself gets one signal, and the time to save its state. */
function* checkStops(work, attempts) {
  for (const task of attempts.flatMap(({ tasks }) => tasks)) {
    const isExcused = work.stoppedNodes.includes(task.node) || work.killedPod === task.pod;
    if (task.events.filter((event) => event === "signal").length > 1)
      yield `nothing lost: the task in ${task.pod} was signalled twice`;
    if (!isExcused && !hasFinished(task) && !failureOf(task) && task.events.at(-1) !== "save")
      yield `nothing lost: the task in ${task.pod} could not save its state`;
  }
}

async function checkOutput(site, work, status, last) {
  if (status.failure?.task !== undefined && namesFailedTask(status, last)) {
    const lastLine = linesOf(
      last,
      last.tasks.find(({ task }) => task === status.failure.task),
    ).at(-1);
    return status.failure.output?.includes(lastLine)
      ? []
      : ["nothing lost: status lacks the task's last line"];
  }
  // A lead that has been deleted has no log.
  if (status.reason !== "Completed" || !last || !(await site.pod(0, work.name))) return [];
  const log = (await site.log(0, work.name)).split("\n");
  return last.tasks
    .filter(
      (task) =>
        String(log.filter((line) => line.startsWith(`${last.name} ${task.task} `))) !==
        String(linesOf(last, task)),
    )
    .map(
      ({ pod }) =>
        `nothing lost: the log lacks lines of the task in ${pod}, and ends with "${log.slice(-4)}"`,
    );
}

/** `status` is unset if the MiniCluster has no result. */
export async function checkMiniCluster(site, work, status) {
  const attempts = attemptsOf(site, work.id);
  const broken = [...checkReruns(work, attempts, status)];
  if (status || work.isDeleted) broken.push(...checkStops(work, attempts));
  if (status && !isTrue(work, status, attempts.at(-1)))
    broken.push("true outcome: the marks do not bear out the result");
  if (status) broken.push(...(await checkOutput(site, work, status, attempts.at(-1))));
  const { runtime, backoffLimit, nodeLoss, losses, ending } = work;
  const { reason, message, attempts: counted, failure } = status ?? {};
  const marks = attempts.map(({ tasks }) =>
    tasks.map((task) => `${task.pod} on ${task.node}: ${storyOf(task)}`),
  );
  const evidence = {
    runtime,
    backoffLimit,
    nodeLoss,
    losses,
    ending,
    reason,
    message,
    counted,
    failure,
    marks,
  };
  return broken.map((text) => `${text}: ${JSON.stringify(evidence)}`);
}
