import type * as z from "zod";
import type { StoredBatch } from "../../../infinispan/api/batch.ts";
import { batches } from "../../../infinispan/api/batch.ts";
import { compileBatch } from "../../../infinispan/api/compile.ts";
import { labels as batchLabels } from "../../../infinispan/api/names.ts";
import type { BatchSpec } from "../../../infinispan/api/spec.ts";
import { batchSpec } from "../../../infinispan/api/spec.ts";
import type { KubeObject, Metadata } from "../../../kube/objects.ts";
import type { Resource } from "../../../kube/resources.ts";
import { mainIndex } from "../../../minicluster/api/container.ts";
import { creationRules } from "../../../minicluster/api/creation-rules.ts";
import type { MiniCluster, StoredMiniCluster } from "../../../minicluster/api/minicluster.ts";
import { spec as miniClusterSpec, miniClusters } from "../../../minicluster/api/minicluster.ts";
import { labels as miniClusterLabels } from "../../../minicluster/api/names.ts";
import type { Usage } from "../../../minicluster/api/usage.ts";
import type { Problem } from "../../../schema/rules.ts";
import { checkRules } from "../../../schema/rules.ts";
import type { StoredCall } from "../../call/api/call.ts";
import { calls } from "../../call/api/call.ts";
import { compileCall } from "../../call/api/compile.ts";
import type { CallSpec } from "../../call/api/spec.ts";
import { callSpec } from "../../call/api/spec.ts";
import type { CascadeSpec } from "../../cascade/api/cascade.ts";
import { cascadeProblems, cascadeSpec, cascades } from "../../cascade/api/cascade.ts";
import type { StoredChaos } from "../../chaos/api/chaos.ts";
import { chaosObjects } from "../../chaos/api/chaos.ts";
import type { ChildState } from "../../children.ts";
import { frisbeeState } from "../../children.ts";
import type { ClusterSpec } from "../../cluster/api/cluster.ts";
import { clusterSpec, clusters } from "../../cluster/api/cluster.ts";
import { clusterProblems } from "../../cluster/api/jobs.ts";
import type { StoredGroup } from "../../group/api/group.ts";
import type { Phase } from "../../lifecycle.ts";
import { labels } from "../../names.ts";
import { withMainContainer } from "../../service/api/decorators.ts";
import type { StoredService } from "../../service/api/service.ts";
import { frisbeeServices, serviceCreationRules } from "../../service/api/service.ts";
import { renderWholeService } from "../../template/api/agents.ts";
import type { Rendering } from "../../template/api/render.ts";
import { renderChaos } from "../../template/api/render.ts";
import type { TemplateUse, TestData } from "../../templated.ts";
import { instancesOf, templateUse } from "../../templated.ts";
import type { Action, ActionType } from "./spec.ts";

/** What a child is built from, besides its body. */
export interface ChildInputs extends Pick<Rendering, "templates" | "context"> {
  metadata: Metadata;
  env: Record<string, string>;
  testData?: TestData;
}

export interface Outputs {
  outputs?: Record<string, string>;
  /** Says what was left out of the child's outputs, if anything was. */
  outputsWarning?: string;
}

/** All that a Scenario needs to know of one type of action that creates children. */
export interface StepType<Body = unknown, Stored extends KubeObject = KubeObject> {
  resource: Resource<Stored>;
  /** The controllers that its children and their descendants need. */
  controllers: string[];
  body: z.ZodType<Body>;
  /** Set if its body names a Template, to the part that the Template must have. */
  part?: "service" | "chaos";
  /**
   * Whether its child's name begins with the Scenario's. Children of Frisbee's kinds have no prefix, since pods find
   * each other by name.
   */
  isPrefixed?: boolean;
  /** Whether the child has an environment, and so can have `matrix` and `use`. */
  hasEnvironment?: boolean;
  /** Whether the child is known to end, so that no other action need wait for it or delete it. */
  endsByItself?(body: Body): boolean;
  /**
   * The label that selects a child's pods. It is set if the pods of two attempts have different names, so that a new
   * attempt must look for the old pods and wait for them.
   */
  podLabel?: string;
  /** What is wrong with a child, with paths from the child's root. */
  problemsOf(child: KubeObject & { spec: Body }): Problem[];
  specOf(body: Body, inputs: ChildInputs): object;
  stateOf(child: Stored): ChildState & Outputs & { usage?: Usage };
}

/**
 * Adds variables to a container's own. Each `$` in a value is doubled, because Kubernetes expands `$(NAME)` and reads
 * `$$` as `$`.
 */
function withEnv<V extends { name: string }>(
  own: V[] = [],
  env: Record<string, string>,
): (V | { name: string; value: string })[] | undefined {
  const added = Object.entries(env).map(([name, value]) => ({ name, value: value.replace(/\$/g, "$$$$") }));
  const all = [...own.filter(({ name }) => !Object.hasOwn(env, name)), ...added];
  return all.length > 0 ? all : undefined;
}

/** Joins the outputs of several jobs or children. Each variable gets a line for each, in their order. */
export function joinOutputs(all: (Record<string, string> | undefined)[]): Record<string, string> {
  const names = new Set(all.flatMap((each) => Object.keys(each ?? {})));
  return Object.fromEntries(
    [...names].map((name) => [name, all.map((each) => each?.[name] ?? "").join("\n")]),
  );
}

function phaseOf(phase: string | undefined): Phase {
  if (phase === "Succeeded") return "Success";
  return phase === "Running" || phase === "Failed" ? phase : "Pending";
}

function oneInstance({ spec }: { spec: TemplateUse }): Problem[] {
  return instancesOf(spec) > 1
    ? [
        {
          path: ["spec"],
          message: "takes one instance and one entry of inputs; use a Cluster or a Cascade for more",
        },
      ]
    : [];
}

const service: StepType<TemplateUse, StoredService> = {
  resource: frisbeeServices,
  controllers: ["service"],
  body: templateUse,
  part: "service",
  hasEnvironment: true,
  problemsOf: (child) => [...checkRules(serviceCreationRules, child), ...oneInstance(child)],
  specOf: ({ templateRef: name, inputs }, { metadata, env, testData, ...rest }) => {
    const { spec } = renderWholeService({ ...rest, name, inputs: inputs?.[0] }, metadata.name, testData);
    return withMainContainer(spec, (main) => ({ ...main, env: withEnv(main.env, env) }));
  },
  stateOf: frisbeeState,
};

const chaos: StepType<TemplateUse, StoredChaos> = {
  resource: chaosObjects,
  controllers: ["chaos"],
  body: templateUse,
  part: "chaos",
  problemsOf: oneInstance,
  specOf: ({ templateRef: name, inputs }, { templates, context }) =>
    renderChaos({ templates, context, name, inputs: inputs?.[0] }).spec,
  stateOf: frisbeeState,
};

const cluster: StepType<ClusterSpec, StoredGroup> = {
  resource: clusters,
  controllers: ["cluster", "service"],
  body: clusterSpec,
  part: "service",
  problemsOf: (child) => clusterProblems(child, child.spec),
  specOf: (body, { testData }) => ({ ...body, instances: instancesOf(body), testData }),
  stateOf: frisbeeState,
};

const cascade: StepType<CascadeSpec, StoredGroup> = {
  resource: cascades,
  controllers: ["cascade", "chaos"],
  body: cascadeSpec,
  part: "chaos",
  problemsOf: (child) => cascadeProblems(child, child.spec),
  specOf: (body) => ({ ...body, instances: instancesOf(body) }),
  stateOf: frisbeeState,
};

const call: StepType<CallSpec, StoredCall> = {
  resource: calls,
  controllers: ["call"],
  body: callSpec,
  hasEnvironment: true,
  endsByItself: ({ repeat }) => !repeat,
  problemsOf: (child) => compileCall(child.spec).problems,
  specOf: (body, { env }) => (Object.keys(env).length > 0 ? { ...body, env: { ...body.env, ...env } } : body),
  stateOf: (child) => {
    const { results = [] } = child.status ?? {};
    const succeeded = results.filter(({ phase }) => phase === "Success");
    const state = frisbeeState(child);
    const startTime = results[0]?.startTime?.replace(/\.\d+Z$/, "Z");
    const failed = results.find(({ phase, reason }) => phase === "Failed" && reason !== "Cancelled");
    const leftOut = succeeded.find(({ outputsLeftOut }) => outputsLeftOut)?.outputsLeftOut;
    return {
      ...state,
      output: [failed?.stdout, failed?.stderr]
        .map((text) => text?.trimEnd())
        .filter(Boolean)
        .join("\n"),
      outputsWarning:
        leftOut &&
        `the output ${leftOut} is left out: a job may have 32 of 1,024 characters, and all jobs 128 KiB`,
      ready: true,
      startTime,
      outputs: joinOutputs(succeeded.map(({ outputs }) => outputs)),
    };
  },
};

const miniCluster: StepType<MiniCluster["spec"], StoredMiniCluster> = {
  resource: miniClusters,
  controllers: ["minicluster"],
  body: miniClusterSpec,
  isPrefixed: true,
  hasEnvironment: true,
  endsByItself: ({ interactive }) => !interactive,
  podLabel: miniClusterLabels.cluster,
  problemsOf: (child) => checkRules(creationRules, child),
  specOf: (body, { env, metadata }) => {
    const position = mainIndex(body.containers);
    const main = body.containers[position]!;
    // These labels let faults and `conflictsWith` select the pods.
    const inherited = Object.fromEntries(
      [labels.scenario, labels.action, labels.component].map((key) => [key, metadata.labels?.[key]]),
    );
    return {
      ...body,
      pod: { ...body.pod, labels: { ...inherited, ...body.pod?.labels } },
      containers: body.containers.with(position, { ...main, environment: { ...main.environment, ...env } }),
    };
  },
  stateOf: ({ status }) => {
    const {
      phase,
      reason,
      message = "it has no status yet",
      readyTime,
      completionTime,
      outputs,
      outputsWarning,
      failure,
      waitingSince,
      workspace,
      usage,
    } = status ?? {};
    return {
      phase: phaseOf(phase),
      reason,
      message,
      output: failure?.output,
      isHeldUp: !!(waitingSince && workspace),
      ready: true,
      startTime: readyTime,
      completionTime,
      outputs,
      outputsWarning,
      usage,
    };
  },
};

const batch: StepType<BatchSpec, StoredBatch> = {
  resource: batches,
  controllers: ["batch"],
  body: batchSpec,
  isPrefixed: true,
  hasEnvironment: true,
  endsByItself: ({ repeat }) => !repeat,
  podLabel: batchLabels.batch,
  problemsOf: (child) => compileBatch(child.spec).problems,
  specOf: (body, { env }) => ({ ...body, env: withEnv(body.env, env) }),
  stateOf: ({ status }) => {
    const {
      phase,
      message = "it has no status yet",
      startTime,
      completionTime,
      conditions,
      output,
    } = status ?? {};
    const reason = conditions?.find(({ type }) => type === "Failed")?.reason;
    return { phase: phaseOf(phase), reason, message, output, ready: true, startTime, completionTime };
  },
};

/** Each type of action but Delete, which has no child of its own. */
export const stepTypes: Record<Exclude<ActionType, "Delete">, StepType> = {
  Service: service,
  Cluster: cluster,
  Chaos: chaos,
  Cascade: cascade,
  Call: call,
  MiniCluster: miniCluster,
  Batch: batch,
};

export function stepTypeOf({ action }: Pick<Action, "action">): StepType | undefined {
  return action === "Delete" ? undefined : stepTypes[action];
}
