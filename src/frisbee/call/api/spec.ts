import * as z from "zod";
import { repeat } from "../../../repeat/api.ts";
import { duration } from "../../../schema/duration.ts";
import {
  dnsLabel,
  emptyOr,
  flag,
  int32,
  labelMap,
  labelValue,
  matching,
  nameOf,
  shellName,
} from "../../../schema/fields.ts";
import { exactlyOne, immutable, isOn, orElse, type Rule, withRules } from "../../../schema/rules.ts";
import { schedule } from "../../schedule/schema.ts";
import { condition } from "../../triggers/schema.ts";
import { maximumJobs } from "./names.ts";

const selector = z.strictObject({
  matchLabels: labelMap("Labels that a pod must have."),
  matchExpressions: z
    .array(
      z.strictObject({
        key: z.string(),
        operator: z.enum(["In", "NotIn", "Exists", "DoesNotExist"]),
        values: z.array(emptyOr(labelValue, "a label value", 63).unwrap()).optional(),
      }),
    )
    .optional(),
});

const pattern = z.string().max(1024).optional();

const fields = z.strictObject({
  services: z
    .array(z.string().max(253))
    .min(1)
    .max(maximumJobs)
    .optional()
    .describe("Frisbee Services, a job for each entry, in order. `.cluster.NAME.all` and `.one` are macros."),
  selector: selector
    .optional()
    .meta({ title: "LabelSelector", description: "Pods, a job for each, by name." }),
  miniCluster: z
    .strictObject({
      name: nameOf("a MiniCluster").describe("A MiniCluster in this namespace."),
      ranks: z.enum(["lead", "all"]).default("lead").describe("Where the command runs."),
    })
    .optional()
    .describe("A MiniCluster's pods. The command is connected to its Flux instance."),
  callable: z.string().min(1).max(253).optional().describe("A key of each Service's `callables`."),
  command: z
    .array(z.string())
    .min(1)
    .optional()
    .describe("The program and its arguments. No shell reads them."),
  container: matching(dnsLabel, "a container's name", 63)
    .optional()
    .describe("Where `command` runs. If unset, the one that kubectl would choose, or the Flux container."),
  env: z
    .record(matching(shellName, "the name of a variable", 253), z.string())
    .optional()
    .describe("Variables for the command. The container needs the program `env`."),
  stdin: z.string().max(262_144).optional().describe("The command's standard input. It has none if unset."),
  exitCodes: z
    .array(int32(0, 255))
    .min(1)
    .max(256)
    .optional()
    .describe("The exit codes that count as success. Only 0 if unset."),
  expect: z
    .array(
      z.strictObject({
        stdout: pattern.describe("An RE2 pattern that must be found in standard output."),
        stderr: pattern.describe("The same for standard error."),
      }),
    )
    .max(maximumJobs)
    .optional()
    .describe("An entry for each of `services`; otherwise one, for every pod."),
  mergeStderr: flag("Sends standard error to standard output, as Frisbee's terminal does."),
  timeout: duration().optional().describe("How long each try of a command may run."),
  startTimeout: duration().optional().describe("How long a job waits for its target before it fails."),
  retries: int32(0, 100)
    .optional()
    .describe(
      "How many more tries a job gets after a known failure. An unknown outcome needs `retryUnknown` too.",
    ),
  retryUnknown: flag(
    "The command is safe to repeat, so `retries` also covers an unknown outcome, in a new pod if need be.",
  ),
  durable: flag("Runs the command detached in its pod, so that it outlives the operator and the connection."),
  pick: z.enum(["all", "one"]).optional().describe("With `selector`: every pod, as if unset, or only one."),
  notReady: z
    .enum(["Wait", "Run", "Skip"])
    .optional()
    .describe("With `selector`: what to do about a pod that is not Ready, and a replica that has no pod."),
  concurrency: int32(1).optional().describe("How many commands may run at once. All if unset."),
  tolerate: z
    .strictObject({ failedJobs: z.int().min(1).optional().describe("How many jobs may fail.") })
    .optional()
    .describe("Without it, the first failure fails the Call."),
  schedule: schedule.optional().describe("Paces the jobs, each of which runs once. At once if unset."),
  suspend: flag("Starts nothing more, and deletes no child, until it is cleared."),
  suspendWhen: condition.optional().meta({
    title: "schedule.event",
    description: "Once this holds, no more jobs start. If it never does, the Call fails.",
  }),
  repeat: repeat.optional().describe("Runs the whole Call again and again, each time as a Call of its own."),
  ttlSecondsAfterFinished: int32(0).optional().describe("Deletes the Call this long after it ends."),
});

export type CallSpec = z.output<typeof fields>;

const rules: Rule<CallSpec>[] = [
  exactlyOne(["services", "selector", "miniCluster"]),
  exactlyOne(["callable", "command"]),
  {
    field: "callable",
    message: "only services have callables; use command",
    cel: "!has(self.callable) || has(self.services)",
    holds: ({ callable, services }) => !callable || !!services,
  },
  {
    field: "container",
    message: "container goes with command, since a callable names its own",
    cel: "!has(self.container) || has(self.command)",
    holds: ({ container, command }) => !container || !!command,
  },
  {
    field: "selector",
    message: "selector must not be empty, which would choose every pod",
    cel: "!has(self.selector) || size(self.selector.?matchLabels.orValue({})) + size(self.selector.?matchExpressions.orValue([])) > 0",
    holds: ({ selector }) =>
      !selector ||
      Object.keys(selector.matchLabels ?? {}).length + (selector.matchExpressions?.length ?? 0) > 0,
  },
  ...(["pick", "notReady"] as const).map((field) => ({
    field,
    message: `${field} goes with selector`,
    cel: `!has(self.${field}) || has(self.selector)`,
    holds: (spec: CallSpec) => !spec[field] || !!spec.selector,
  })),
  {
    field: "expect",
    message: "expect needs an entry for each of services, or else just one",
    cel: "!has(self.expect) || size(self.expect) in [0, has(self.services) ? size(self.services) : 1]",
    holds: ({ expect = [], services }) => [0, services?.length ?? 1].includes(expect.length),
  },
  {
    field: "mergeStderr",
    message: "mergeStderr leaves nothing for a stderr pattern to match",
    cel: `!${isOn("self", "mergeStderr")} || !has(self.expect) || self.expect.all(e, !has(e.stderr))`,
    holds: ({ mergeStderr, expect = [] }) =>
      !mergeStderr || expect.every(({ stderr }) => stderr === undefined),
  },
  {
    field: "retryUnknown",
    message: "retryUnknown needs retries of 1 or more",
    cel: `!${isOn("self", "retryUnknown")} || ${orElse("self", "retries", "0")} > 0`,
    holds: ({ retryUnknown, retries }) => !retryUnknown || !!retries,
  },
  {
    field: "ttlSecondsAfterFinished",
    message: "a Call with repeat never ends, so it has no time to live",
    cel: "!has(self.ttlSecondsAfterFinished) || !has(self.repeat)",
    holds: ({ ttlSecondsAfterFinished, repeat }) => ttlSecondsAfterFinished === undefined || !repeat,
  },
];

/**
 * The rules that make every field immutable but `suspend` and the time to live. A repeating Call is exempt, since each of its runs
 * has its own copy of the spec.
 */
const editRules = Object.keys(fields.shape)
  .filter((field) => field !== "suspend" && field !== "ttlSecondsAfterFinished")
  .map((field) => immutable(field, `${field} cannot be changed; delete the Call and create it again`))
  .map((edit) => ({ ...edit, rule: `has(self.repeat) && has(oldSelf.repeat) || (${edit.rule})` }));

export const callSpec = withRules(fields, rules, editRules);

/** The fields that let a Call do more than run the callables that a Service's author declared. */
export const execFields = ["selector", "miniCluster", "command", "env", "stdin"] as const;
