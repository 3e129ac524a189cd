import * as z from "zod";
import { isSet, withRules } from "../../schema/rules.ts";

function expression(description: string): z.ZodOptional<z.ZodNullable<z.ZodString>> {
  return z.string().max(4096).nullish().describe(description);
}

export const condition = withRules(
  z.strictObject({
    state: expression("An expression over the object's own jobs, such as `{{.NumSuccessfulJobs}} >= 3`."),
    metrics: expression(
      "A Grafana alert, in Frisbee's syntax. It holds while annotations say that it fires.",
    ),
    promql: expression("A query of the operator's Prometheus. It holds while it returns any series."),
  }),
  [
    {
      field: "promql",
      message: "promql cannot be combined with state or metrics",
      cel: `!${isSet("self", "promql")} || !(${isSet("self", "state")} || ${isSet("self", "metrics")})`,
      holds: ({ promql, state, metrics }) => !promql || !(state || metrics),
    },
  ],
);

export type ConditionSpec = z.output<typeof condition>;
