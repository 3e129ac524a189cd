import { parseCron } from "../../../repeat/cron.ts";
import type { Recurrence } from "../../../repeat/recurrence.ts";
import { durationMs } from "../../../schema/duration.ts";
import type { Reader } from "../../../schema/expression.ts";
import { ExpressionError, readerInto } from "../../../schema/expression.ts";
import { compilePattern, type Pattern } from "../../../schema/pattern.ts";
import type { Problem } from "../../../schema/rules.ts";
import type { Pacing } from "../../schedule/pacing.ts";
import { compilePacing } from "../../schedule/pacing.ts";
import { timelineOffsets } from "../../schedule/timeline.ts";
import type { CallSpec } from "./spec.ts";
import { type Entry, parseEntry, selectorText } from "./target-syntax.ts";

export type Expectation = Partial<Record<"stdout" | "stderr", Pattern>>;

/** A Call's spec with its patterns, expressions, selector and schedules parsed. */
export interface CompiledCall extends Pacing {
  spec: CallSpec;
  entries: Entry[];
  selector?: string;
  expectations: Expectation[];
  timeoutMs?: number;
  startTimeoutMs?: number;
  recurrence?: Recurrence;
}

/** The limit on running jobs for a Call with `expect`, since the output that it searches is held in memory. */
const maxConcurrentWithExpect = 256;

/** The limit on the total compiled size of a Call's `expect` patterns. */
const patternBudget = 200_000;

function expectationsOf({ expect = [] }: CallSpec, read: Reader): Expectation[] {
  const compiled = new Map<string, Pattern>();
  let size = 0;
  const compile = (source: string): Pattern => {
    const known = compiled.get(source);
    if (known) return known;
    if (size > patternBudget)
      throw new ExpressionError("is one pattern too many: together they are too large");
    // A pattern is charged before it is compiled, so that one that is rejected also counts against the
    // budget.
    size += 20_000;
    const pattern = compilePattern(source);
    size += pattern.programSize() - 20_000;
    compiled.set(source, pattern);
    return pattern;
  };
  return expect.map(({ stdout, stderr }, index) => ({
    stdout: read(["expect", index, "stdout"], stdout, compile),
    stderr: read(["expect", index, "stderr"], stderr, compile),
  }));
}

function timeoutOf(text: string): number {
  const ms = durationMs(text) ?? 0;
  if (ms > 0 && ms <= 576 * 3_600_000) return ms;
  throw new ExpressionError("must be more than 0s, and at most 576h");
}

/**
 * Compiles a spec, and finds every problem that can be found without a cluster. `compiled` is usable only if
 * there is none.
 */
export function compileCall(spec: CallSpec): { compiled: CompiledCall; problems: Problem[] } {
  const problems: Problem[] = [];
  const read = readerInto(problems);
  const { services = [], schedule, repeat } = spec;
  const entries = services.flatMap((entry, index) => read(["services", index], entry, parseEntry) ?? []);
  const isCounted = entries.length > 0 && entries.every((entry) => "name" in entry);
  read(["schedule", "timeline"], isCounted ? schedule?.timeline : undefined, (timeline) =>
    timelineOffsets(timeline, entries.length),
  );
  const repeatTicks = read(["repeat", "cron"], repeat?.cron, parseCron);
  const compiled: CompiledCall = {
    spec,
    entries,
    selector: read(["selector"], spec.selector, selectorText),
    expectations: expectationsOf(spec, read),
    timeoutMs: read(["timeout"], spec.timeout, timeoutOf),
    startTimeoutMs: read(["startTimeout"], spec.startTimeout, timeoutOf),
    ...compilePacing(
      spec,
      read,
      Math.min(spec.concurrency ?? Infinity, spec.expect?.length ? maxConcurrentWithExpect : Infinity),
    ),
    recurrence: repeat && repeatTicks && { ...repeat, ticks: repeatTicks },
  };
  return { compiled, problems };
}
