import { oneLine } from "../../../../controller/pods.ts";
import { quoted } from "../../../../schema/expression.ts";
import type { Groups } from "../../../../schema/pattern.ts";
import type { Expectation } from "../../api/compile.ts";
import type { JobReason } from "../../api/status.ts";
import type { CommandResult } from "./command.ts";
import { search, searchSeconds } from "./search.ts";
import type { Tail } from "./tail.ts";

export interface Failure {
  reason: JobReason;
  message: string;
  /**
   * Set if the command is stopped only because this process gives the Call up. A durable command then keeps running.
   */
  isHandover?: boolean;
}

export type Streams = Record<"stdout" | "stderr", Tail>;

/** How much of each stream `expect` searches. */
export const searchedBytes = 256 * 1024;

/** What a job must do to succeed. The named groups of each match are added to `outputs`. */
interface Search {
  exitCodes?: number[];
  expectation: Expectation;
  outputs: Groups;
}

async function describeMismatch(
  { expectation, outputs }: Search,
  streams: Streams,
  stop: AbortSignal,
): Promise<string | undefined> {
  for (const name of ["stdout", "stderr"] as const) {
    const pattern = expectation[name];
    if (!pattern) continue;
    const isIn = (stream: Tail): Promise<Groups | false | undefined> =>
      search(pattern, stream.text(), stream.isCut, stop);
    const found = await isIn(streams[name]);
    Object.assign(outputs, found);
    if (found) continue;
    const source = quoted(pattern.pattern()).replaceAll("\\\\", "\\");
    if (found === undefined) return `${name} could not be searched for ${source} within ${searchSeconds} s`;
    const subject = streams[name].isCut ? `the last ${searchedBytes / 1024} KiB of ${name}` : name;
    const hint =
      name === "stdout" && (await isIn(streams.stderr)) ? ", but stderr does; see mergeStderr" : "";
    return `${subject} does not match ${source}${hint}`;
  }
  return undefined;
}

/**
 * Returns why a job failed, or `undefined` if it succeeded. If the command was stopped, `stop.reason` is the
 * `Failure` to report.
 */
export async function failureOf(
  ending: CommandResult,
  stop: AbortSignal,
  wanted: Search,
  streams: Streams,
): Promise<Failure | undefined> {
  switch (ending.outcome) {
    case "stopped": {
      // An earlier controller may have stopped a durable command.
      const { reason = "Cancelled", message = "cancelled" } = (stop.reason ?? {}) as Partial<Failure>;
      return { reason, message: `${message}; ${ending.processState}` };
    }
    case "not-run":
      return {
        reason: "NotRun",
        message: `did not start: ${oneLine(ending.message.replace(/^.*OCI runtime exec failed: /s, ""))}`,
      };
    case "unknown":
      return { reason: "OutcomeUnknown", message: `outcome unknown: ${oneLine(ending.message)}` };
    case "exited": {
      if (!(wanted.exitCodes ?? [0]).includes(ending.exitCode))
        return {
          reason: "CommandFailed",
          message: `exited with ${ending.exitCode}${wanted.exitCodes ? ", which is not in exitCodes" : ""}`,
        };
      const message = await describeMismatch(wanted, streams, stop);
      if (message && stop.aborted) return stop.reason as Failure;
      return message ? { reason: "OutputMismatch", message } : undefined;
    }
  }
}
