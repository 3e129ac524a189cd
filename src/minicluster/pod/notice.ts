import * as z from "zod";
import { paths } from "../api/names.ts";
import { reportSchema } from "./report.ts";

/**
 * The lead tells the operator of a change by replacing the file `notice` with one line of `NAME=value` pairs. The pod
 * has no right to the API server, so the readiness probe carries the line: it prints it and fails once, which leaves
 * the pod ready, and the kubelet records the output in an `Unhealthy` Event.
 */

const marker = "muster notice, not a failure:";

/** Makes fields of one form. A value of another form is ignored. */
function fieldsLike<T>(
  form: RegExp,
  convert: (text: string) => T,
): (about: string) => z.ZodType<T | undefined> {
  return (about) => z.string().regex(form).transform(convert).optional().catch(undefined).describe(about);
}

const count = fieldsLike(/^\d{1,9}$/, Number);
const time = fieldsLike(/^\d{1,10}$/, (seconds) => Number(seconds) * 1000);
const tasks = fieldsLike(/^\d[\d,-]*$/, String);

/** A notice is always the whole picture, so a field that it lacks does not apply. The work can write the file too. */
export const noticeSchema = z
  .object({
    serial: count("Grows with each notice of this pod."),
    joiningSince: time("Set by any pod that is Ready for Kueue's sake, and has yet to join."),
    joinedSince: time("When such a pod joined."),
    attempts: count("How often this pod has started the work."),
    endedTasks: tasks("The tasks that have ended while others run, such as `1,3-5`."),
    runningTasks: tasks("Those that still run."),
    endedSince: time("When the first of them ended, in seconds since the epoch."),
    quietSince: time("When the work last printed something, if that is long ago."),
    waitingSince: time("When the attempt lost a pod, for which the next attempt waits."),
    stoppingSince: time("When the tasks got the signal to stop."),
    exitCode: count("The work's exit code, if the lead goes on for some seconds after the work has ended."),
    reason: reportSchema.shape.reason.describe("The report's `reason` at that time."),
    resultsUntil: time("Until when the pods wait for their results to be downloaded."),
  })
  .partial();

export type Notice = z.output<typeof noticeSchema>;

/** The notice in the message of an `Unhealthy` Event, if it has one. Times are in milliseconds. */
export function parseNotice(message = ""): Notice | undefined {
  const line = message.split(marker)[1];
  if (line === undefined) return undefined;
  const pairs = line.split(/\s+/).map((pair) => pair.split("=", 2));
  return noticeSchema.parse(Object.fromEntries(pairs));
}

/** The kubelet drops a pod's Events after the first 25, but for one in this time. Starting the pod uses some. */
const secondsPerEvent = 300;
const burst = 10;
/** Events expire after an hour, so the notice of a wait is sent again after this time. */
const repeatSeconds = 1800;

/** How long a pod that Kueue has admitted stays unready while it has not joined. */
const queuedPatienceSeconds = 20;

/** The failures in a row after which the pod is unready. A notice causes one. */
export const failureThreshold = 2;

/**
 * The readiness probe, which passes once the pod has joined the cluster. The first run waits for the join, so it sees
 * it at once and records no failures before it. An exec costs a node nearly as much as a container does, so there is
 * no separate startup probe, and the script starts no process.
 *
 * Kueue evicts a Job whose pods stay unready, though they may only be running a long hook or waiting for an upload. So
 * a pod of Kueue's that is slow to join says so in a notice, and then passes. Its next notice says that it has joined.
 *
 * The file `probed` holds what the last run did. `due` moves ahead with each failure, as the kubelet's allowance of
 * Events shrinks. A notice waits while that is used up, so the newest one always arrives.
 */
export function readinessScript(folder: string, facts: string = paths.podFacts): string {
  const joined = `[[ -e ${folder}/joined ]]`;
  const probed = `${folder}/probed`;
  const allowance = burst * secondsPerEvent;
  return [
    `failed=1 due=0 sentAt=0 sent= line= patience=300; [[ ! -s ${facts}/workload ]] || patience=${queuedPatienceSeconds}`,
    `if [[ -e ${probed} ]]; then read -r failed due sentAt sent <${probed}; [[ $sent != *join* ]] || line=$sent`,
    `else exec 3<> <(:); until ${joined} || ((SECONDS > patience)); do read -t 0.1 -u 3; done`,
    `${joined} || ((patience == 300)) || { failed=0; printf -v line 'joiningSince=%(%s)T' -2; }; fi`,
    `printf -v now '%(%s)T' -1; [[ $line == joining* ]] && ${joined} && line="serial=1 joinedSince=$now"`,
    `[[ ! -e ${folder}/notice ]] || read -r line <${folder}/notice`,
    `[[ $line != *Since=* ]] || ((now < sentAt + ${repeatSeconds})) || sent=`,
    `if ! ${joined} && [[ $line != joining* ]]; then failed=1`,
    `elif ((failed || due + ${secondsPerEvent} > now + ${allowance})) || [[ ! $line || $line == "$sent" ]]; then failed=0`,
    `else failed=1 sent=$line sentAt=$now; printf '${marker} %.900s' "$line"; fi`,
    `((failed)) && ((due = (due > now ? due : now) + ${secondsPerEvent}, due > now + ${allowance})) && ((due = now + ${allowance}))`,
    `echo "$failed $due $sentAt $sent" >${probed}; exit "$failed"`,
  ].join("\n");
}
