import { ExpressionError } from "../../../frisbee/expressions/error.ts";
import { checkMetrics } from "../../../frisbee/expressions/metrics.ts";
import { compilePattern, type Pattern } from "../../../frisbee/expressions/pattern.ts";
import { compileState, type StateExpression } from "../../../frisbee/expressions/state.ts";
import { type CronSchedule, parseCron } from "../../../frisbee/schedule/cron.ts";
import type { Recurrence } from "../../../frisbee/schedule/recurrence.ts";
import type { ConditionSpec } from "../../../frisbee/schedule/schema.ts";
import { timelineOffsets } from "../../../frisbee/schedule/timeline.ts";
import { durationMs } from "../../../schema/duration.ts";
import type { Problem } from "../../../schema/rules.ts";
import type { CallSpec } from "./spec.ts";
import { type Entry, parseEntry, selectorText } from "./target-syntax.ts";

/** A compiled `schedule.event` or `suspendWhen`, with the name of its field for messages. */
export type Trigger = { field: string } & (
  | { type: "state"; expression: StateExpression }
  | { type: "metrics"; prefixes: string[] }
  | { type: "promql"; query: string }
);

export type Expectation = Partial<Record<"stdout" | "stderr", Pattern>>;

/**
 * A Call's spec with its patterns, expressions, selector and schedules parsed. `until` is the spec's
 * `suspendWhen`.
 */
export interface CompiledCall {
  spec: CallSpec;
  entries: Entry[];
  selector?: string;
  expectations: Expectation[];
  timeoutMs?: number;
  ticks?: CronSchedule;
  event?: Trigger;
  until?: Trigger;
  recurrence?: Recurrence;
}

/** Parses a field if it is set. If the field is invalid, it records the problem and returns `undefined`. */
type Reader = <I, O>(
  path: Problem["path"],
  input: I | undefined | null,
  parse: (input: I) => O,
) => O | undefined;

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

function usesMetrics(condition: ConditionSpec | undefined): boolean {
  return !!condition?.metrics && !condition.state;
}

function triggerOf(spec: CallSpec, name: "event" | "suspendWhen", read: Reader): Trigger | undefined {
  const [path, condition] =
    name === "event" ? [["schedule", name], spec.schedule?.event] : [[name], spec.suspendWhen];
  const { state, metrics, promql } = condition ?? {};
  const field = (type: string): string => ["spec", ...path, type].join(".");
  const expression = read([...path, "state"], state || undefined, compileState);
  read([...path, "metrics"], metrics || undefined, checkMetrics);
  if (expression) return { field: field("state"), type: "state", expression };
  if (promql) return { field: field("promql"), type: "promql", query: promql };
  if (!metrics) return undefined;
  // Frisbee has one set of alert annotations. They are ignored if both conditions use alerts, since they
  // cannot say which one fired.
  const isAmbiguous = usesMetrics(spec.schedule?.event) && usesMetrics(spec.suspendWhen);
  const prefixes = [`${name.toLowerCase()}.alert.frisbee.dev`, ...(isAmbiguous ? [] : ["alert.frisbee.dev"])];
  return { field: field("metrics"), type: "metrics", prefixes };
}

/**
 * Compiles a spec, and finds every problem that can be found without a cluster. `compiled` is usable only if
 * there is none.
 */
export function compileCall(spec: CallSpec): { compiled: CompiledCall; problems: Problem[] } {
  const problems: Problem[] = [];
  const read: Reader = (path, input, parse) => {
    try {
      return input === undefined || input === null ? undefined : parse(input);
    } catch (error) {
      if (!(error instanceof ExpressionError)) throw error;
      problems.push({ path: ["spec", ...path], message: error.message });
      return undefined;
    }
  };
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
    ticks: read(["schedule", "cron"], schedule?.cron, parseCron),
    event: triggerOf(spec, "event", read),
    until: triggerOf(spec, "suspendWhen", read),
    recurrence: repeat && repeatTicks && { ...repeat, ticks: repeatTicks },
  };
  return { compiled, problems };
}
