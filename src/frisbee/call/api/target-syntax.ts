import { ExpressionError, quoted } from "../../../schema/expression.ts";
import { objectName } from "../../../schema/fields.ts";
import { type LabelSelector, labelKey } from "../../../schema/label-selector.ts";

/** An entry of `services`: a name, or a macro over the Services that a Cluster created. */
export type Entry = { name: string } | { cluster: string; mode: "one" | "all" };

export function parseEntry(text: string): Entry {
  if (objectName.test(text)) return { name: text };
  const [, cluster = "", mode] = /^\.cluster\.([^.]{1,63})\.(one|all)$/.exec(text) ?? [];
  if (objectName.test(cluster)) return { cluster, mode: mode === "one" ? "one" : "all" };
  throw new ExpressionError(
    `must be a Service's name, .cluster.NAME.one or .cluster.NAME.all, not ${quoted(text)}`,
  );
}

/** The selector as the API server takes it in a query. */
export function selectorText({ matchLabels = {}, matchExpressions = [] }: LabelSelector): string {
  const equalities = Object.entries(matchLabels).map(([key, value]) => ({
    key,
    operator: "=",
    values: [value],
  }));
  const terms = [...equalities, ...matchExpressions].map(({ key, operator, values = [] }) => {
    if (!labelKey.test(key)) throw new ExpressionError(`${quoted(key)} is not a label's key`);
    const needsValues = !operator.includes("Exist");
    if (needsValues !== values.length > 0)
      throw new ExpressionError(`${operator} on ${key} ${needsValues ? "needs" : "takes no"} values`);
    if (operator === "=") return `${key}=${values.join()}`;
    if (needsValues) return `${key} ${operator.toLowerCase()} (${values.join()})`;
    return operator === "Exists" ? key : `!${key}`;
  });
  return terms.join(",");
}
