import { ExpressionError, quoted } from "./expression.ts";
import { labelValue } from "./fields.ts";

interface Requirement {
  key: string;
  operator: "In" | "NotIn" | "Exists" | "DoesNotExist";
  values?: string[];
}

export interface LabelSelector {
  matchLabels?: Record<string, string>;
  matchExpressions?: Requirement[];
}

export const labelKey = /^([a-z0-9][-a-z0-9.]{0,252}\/)?[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$/;

export function isSelected(
  { matchLabels = {}, matchExpressions = [] }: LabelSelector,
  labels: Record<string, string> = {},
): boolean {
  const holds = ({ key, operator, values = [] }: Requirement): boolean => {
    const isFound =
      Object.hasOwn(labels, key) && (operator.includes("Exist") || values.includes(labels[key]!));
    return isFound === (operator === "In" || operator === "Exists");
  };
  return (
    Object.entries(matchLabels).every(([key, value]) => labels[key] === value) &&
    matchExpressions.every(holds)
  );
}

/** The forms of a requirement. The first group is the key, and the second has the values. */
const forms: [RegExp, Requirement["operator"]][] = [
  [/^([^\s!=]+)\s*==?\s*([^,]*)$/, "In"],
  [/^([^\s!=]+)\s*!=\s*([^,]*)$/, "NotIn"],
  [/^(\S+)\s+in\s*\((.*)\)$/, "In"],
  [/^(\S+)\s+notin\s*\((.*)\)$/, "NotIn"],
  [/^!\s*(\S+)$/, "DoesNotExist"],
  [/^(\S+)$/, "Exists"],
];

function parseRequirement(text: string): Requirement {
  const [form, operator] = forms.find(([pattern]) => pattern.test(text)) ?? [];
  const [, key = "", list] = form?.exec(text) ?? [];
  const values = list?.split(",").map((value) => value.trim());
  if (operator && labelKey.test(key) && (values ?? []).every((value) => !value || labelValue.test(value)))
    return { key, operator, values };
  throw new ExpressionError(
    `${quoted(text)} is none of KEY=VALUE, KEY!=VALUE, KEY in (A,B), KEY notin (A,B), KEY and !KEY`,
  );
}

/** Parses a selector as kubectl's `-l` takes it, except that an empty one is refused, since it would choose everything. */
export function parseSelector(text: string): LabelSelector {
  if (!text.trim()) throw new ExpressionError("an empty selector would choose everything");
  return { matchExpressions: text.split(/,(?![^()]*\))/).map((term) => parseRequirement(term.trim())) };
}
