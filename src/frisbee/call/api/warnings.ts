import type { Problem } from "../../../schema/rules.ts";
import { noJobs } from "../../expressions/state.ts";
import type { CompiledCall } from "./compile.ts";

/** Finds the settings that are valid, but will not do what their author probably expects. */
export function callWarnings({ spec, event, until }: CompiledCall): Problem[] {
  const { schedule, suspendWhen, command = [] } = spec;
  const ignored = "has no effect beside state";
  const candidates: [unknown, string, string][] = [
    [schedule?.event?.state && schedule.event.metrics, "schedule.event.metrics", ignored],
    [suspendWhen?.state && suspendWhen.metrics, "suspendWhen.metrics", ignored],
    [
      event?.type === "state" && !event.expression(noJobs),
      "schedule.event.state",
      "is false before any job has started, so none ever will",
    ],
    [
      until?.type === "state" && until.expression(noJobs),
      "suspendWhen.state",
      "is true before any job has started, so none ever will",
    ],
    [
      spec.repeat && [event?.type, until?.type].includes("metrics"),
      "repeat",
      "makes runs that each need their own alert annotations; use promql",
    ],
    [schedule?.sequential && (spec.concurrency ?? 1) > 1, "concurrency", "has no effect beside sequential"],
    [
      command.length === 1 && /\s/.test(command[0] ?? ""),
      "command",
      'is one word with spaces in it; for a shell line write [sh, -c, "..."]',
    ],
  ];
  return candidates.flatMap(([applies, field, message]) =>
    applies ? [{ path: ["spec", ...field.split(".")], message }] : [],
  );
}
