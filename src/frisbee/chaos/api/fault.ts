import { parse } from "yaml";
import * as z from "zod";
import { messageOf } from "../../../kube/errors.ts";
import type { KubeObject } from "../../../kube/objects.ts";
import type { Resource } from "../../../kube/resources.ts";
import { resource } from "../../../kube/resources.ts";
import { sizeChecker } from "../../../manifests/size.ts";
import { ExpressionError, quoted, readerInto } from "../../../schema/expression.ts";
import { describeProblems } from "../../../schema/parse-spec.ts";
import type { Problem } from "../../../schema/rules.ts";
import { problemsOf } from "../../../schema/rules.ts";
import { selectorText } from "../../call/api/target-syntax.ts";

/** The Chaos Mesh object in a Chaos's `raw`. */

export const chaosMeshVersion = "chaos-mesh.org/v1alpha1";

/** The kinds of Chaos Mesh that act on pods. The others reach machines or clouds, or create more objects. */
const kinds = ["Pod", "Network", "IO", "Kernel", "Time", "Stress", "HTTP", "JVM", "Block", "DNS"].map(
  (word) => `${word}Chaos`,
);

export function chaosMeshResource<T extends KubeObject>(kind: string): Resource<T> {
  return resource(chaosMeshVersion, kind, kind.toLowerCase());
}

export const chaosMeshResources = kinds.map((kind) => chaosMeshResource(kind));

const names = z.array(z.string()).optional();
const pairs = z.record(z.string(), z.string()).optional();

// Unknown fields are refused, since one of them could widen the selection.
const selector = z.strictObject({
  namespaces: names,
  pods: z.record(z.string(), z.array(z.string())).optional(),
  labelSelectors: pairs,
  expressionSelectors: z
    .array(
      z.strictObject({
        key: z.string(),
        operator: z.enum(["In", "NotIn", "Exists", "DoesNotExist"]),
        values: names,
      }),
    )
    .optional(),
  annotationSelectors: pairs,
  fieldSelectors: pairs,
  podPhaseSelectors: names,
  nodes: names,
  nodeSelectors: pairs,
});

export type PodSelector = z.output<typeof selector>;

const selection = z.looseObject({
  selector,
  mode: z.enum(["one", "all", "fixed", "fixed-percent", "random-max-percent"]),
  value: z.string().optional(),
});

const fault = z.looseObject({
  apiVersion: z.literal(chaosMeshVersion, `must be ${chaosMeshVersion}`),
  kind: z.enum(kinds, `must be one of ${kinds.join(", ")}`),
  spec: selection.extend({
    action: z.string().optional(),
    gracePeriod: z.int().min(0).optional(),
    remoteCluster: z.literal("", "a fault stays in its own cluster").optional(),
  }),
});

export type Fault = z.output<typeof fault>;

export function isPodKill({ kind, spec }: Fault): boolean {
  return kind === "PodChaos" && spec.action === "pod-kill";
}

/** Whether a fault is over as soon as it is injected. Chaos Mesh never marks such a fault as ended. */
export function isOneShot(each: Fault): boolean {
  return isPodKill(each) || (each.kind === "PodChaos" && each.spec.action === "container-kill");
}

/** A selector's conditions on labels, as the API server takes them in a query. */
export function labelQuery({ labelSelectors, expressionSelectors }: PodSelector): string {
  return selectorText({ matchLabels: labelSelectors, matchExpressions: expressionSelectors });
}

function confine(own: PodSelector, namespace: string | undefined): PodSelector {
  const other = [...(own.namespaces ?? []), ...Object.keys(own.pods ?? {})].find(
    (each) => each !== namespace,
  );
  if (namespace && other !== undefined)
    throw new ExpressionError(
      `selects pods in the namespace ${quoted(other)}, but a fault stays in its own, ${namespace}`,
    );
  labelQuery(own);
  return { ...own, namespaces: namespace ? [namespace] : own.namespaces };
}

function checkPodKill({ spec }: Fault): void {
  if (spec.selector.nodeSelectors)
    throw new ExpressionError("nodeSelectors needs a right on nodes, which Muster lacks; use nodes");
  const most = spec.mode === "fixed" ? Infinity : 100;
  const isValid = /^[1-9]\d*$/.test(spec.value ?? "") && Number(spec.value) <= most;
  if (spec.mode !== "one" && spec.mode !== "all" && !isValid)
    throw new ExpressionError(
      `the mode ${spec.mode} needs a value: a ${most === 100 ? "percentage" : "number"} above 0, in quotes`,
    );
}

function parseAs<T>(schema: z.ZodType<T>, value: unknown, path: Problem["path"]): T {
  const { data, error } = schema.safeParse(value);
  if (error) throw new ExpressionError(describeProblems(problemsOf(error, path)));
  return data;
}

const maximumTokens = 20_000;

function parseYaml(raw: string): unknown {
  // The operator parses this, so it must stay cheap.
  if (sizeChecker({ document: maximumTokens, total: maximumTokens })(raw))
    throw new ExpressionError(`is too large: it has more than ${maximumTokens.toLocaleString("en")} tokens`);
  try {
    return parse(raw, { version: "1.1", prettyErrors: false, logLevel: "error" });
  } catch (cause) {
    throw new ExpressionError(`is not valid YAML: ${messageOf(cause)}`, { cause });
  }
}

/** Parses a fault, and confines each of its selectors to the namespace, if that is known. */
export function parseFault(
  raw: string | undefined,
  namespace: string | undefined,
): { fault?: Fault; problems: Problem[] } {
  const problems: Problem[] = [];
  const found = readerInto(problems)(["raw"], raw ?? "", (text) => {
    if (!text.trim()) throw new ExpressionError("must hold a Chaos Mesh object");
    const parsed = parseAs(fault, parseYaml(text), []);
    const { spec } = parsed;
    spec.selector = confine(spec.selector, namespace);
    // In other kinds, `target` is plain text.
    if (typeof spec.target === "object" && spec.target) {
      const target = parseAs(selection, spec.target, ["spec", "target"]);
      spec.target = { ...target, selector: confine(target.selector, namespace) };
    }
    if (isPodKill(parsed)) checkPodKill(parsed);
    return parsed;
  });
  return { fault: found, problems };
}
