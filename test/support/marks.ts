/** Work whose tasks leave marks outside Kubernetes, so that a test can compare what Muster says with what happened. */
import { existsSync } from "node:fs";
import script from "./marking-task.sh";

/** The main container's fields for marking-task.sh. The token tells attempts apart even if Muster miscounts them. */
export function markingTask(site, id, program = "") {
  if (!existsSync(site.path("task.sh"))) site.write("task.sh", script);
  return {
    command: `bash /shared/task.sh ${id} ${program}`,
    commands: { brokerPre: "export LEAD_TOKEN=$RANDOM$RANDOM" },
    volumes: site.volumes,
  };
}

/** Orders one task, or else all of them, to `finish`, `exit` with 3, `crash`, run out of `memory` or `fill` its disk. */
export function order(site, id, action, task = "") {
  site.write(`${id}.order`, `${action} ${task}\n`);
}

/**
 * The attempts that have left marks, oldest first. Each has its `name`, its `number` as the tasks were told it, its
 * `tasks` with their `events`, and the positions of its `first` and `last` mark among those of all attempts.
 */
export function attemptsOf(site, id) {
  const attempts = new Map();
  for (const [position, line] of site.lines(id).entries()) {
    const [name, task, pod, node, event] = line.split(" ");
    const attempt = attempts.get(name) ?? {
      name,
      number: Number(name.split("/")[1]),
      first: position,
      tasks: [],
    };
    attempts.set(name, Object.assign(attempt, { last: position }));
    if (event === "start") attempt.tasks.push({ task: Number(task), pod, node, events: [] });
    attempt.tasks.findLast((each) => each.task === Number(task))?.events.push(event);
  }
  return [...attempts.values()];
}

/** Whether a task of one attempt still ran after another attempt had begun. */
export function haveOverlapped(attempts) {
  return attempts.some(({ first }, index) => attempts.slice(0, index).some(({ last }) => last > first));
}

/** What a task did besides running and printing, as in "start signal save". */
export function storyOf({ events }) {
  return events.filter((event) => event !== "print" && event !== "tick").join(" ");
}

/**
 * What the tasks have done with their files, oldest first. The `verb` is "found" for a checkpoint that a task started
 * from, "saved" for one that it wrote on a signal, and otherwise "wrote" or "removed". A mark comes before its write.
 */
export function fileMarksOf(site, id) {
  return site.lines(`${id}.files`).map((line) => {
    const [seconds, attempt, pod, node, verb, file, version] = line.split(" ");
    return { time: Math.round(seconds * 1000), attempt, pod, node, verb, file, version };
  });
}

/** The version that a task's file holds, which is "none" if the file is missing, and "torn" if it is not whole. */
export function versionOf(text) {
  return text === undefined ? "none" : (/^(\S+)\n\1\n$/.exec(text)?.[1] ?? "torn");
}
