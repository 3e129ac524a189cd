import type { KubeObject } from "../../../kube/objects.ts";
import type { Spec as MiniClusterSpec } from "../../../minicluster/api/spec.ts";
import { canHaveWorkspace, serverPodOf } from "../../../minicluster/api/workspace.ts";
import { ownerOf, requestFor, type WorkspaceRequest } from "../../../workspace/api/names.ts";
import { descendantsOf } from "./graph.ts";
import { bodyAt, variablesAt } from "./matrix.ts";
import type { Action, ScenarioSpec } from "./spec.ts";
import { hasStepEnded, type StepRecord, scenarios } from "./status.ts";
import { stepTypes } from "./step-types.ts";

/** How a Scenario's MiniClusters share files. They do so if it has `transfer` or `workspace`. */

type FileFields = Partial<Pick<ScenarioSpec, "actions" | "transfer" | "workspace" | "script">>;

const longestFolderName = 200;

function miniClusterAt(action: Action, index: number): MiniClusterSpec {
  return bodyAt(action, index, stepTypes.MiniCluster.body) as MiniClusterSpec;
}

/** The actions whose pods have the Scenario's files. One that has a claim or a workspace of its own keeps to that. */
export function actionsWithFiles({ actions = [], transfer, workspace }: FileFields): Action[] {
  if (!transfer && !workspace) return [];
  return actions.filter(
    ({ minicluster }) => minicluster && !minicluster.workspace && canHaveWorkspace(minicluster),
  );
}

export function workspaceRequestOf(scenario: KubeObject, spec: FileFields): WorkspaceRequest | undefined {
  const [first] = actionsWithFiles(spec);
  const { namespace } = scenario.metadata;
  return (
    first &&
    requestFor(ownerOf(scenarios, scenario), spec, { namespace, pod: serverPodOf(miniClusterAt(first, 0)) })
  );
}

/** The name of the folder for what only this point has, such as `MESH=fine,STEP=0.1`. */
function folderOf(action: Action, index: number): string {
  const name = Object.entries(variablesAt(action, index))
    .map(([variable, value]) => `${variable}=${value.replace(/[/\\\p{C}]/gu, "_")}`)
    .join();
  return name && Buffer.byteLength(name) <= longestFolderName ? name : `point-${index + 1}`;
}

function withScript(body: MiniClusterSpec, script: string | undefined): MiniClusterSpec {
  const containers = body.containers.map((each) =>
    script !== undefined && each.commands?.rawScript !== undefined
      ? { ...each, commands: { ...each.commands, rawScript: script } }
      : each,
  );
  return { ...body, containers };
}

/** An action's body at one point. A MiniCluster's gets its place in the Scenario's workspace. `records` say which earlier steps have ended. */
export function withFiles(
  given: unknown,
  spec: FileFields,
  action: Action,
  { index, number, records = [] }: { index: number; number: number; records?: StepRecord[] },
): unknown {
  if (!action.minicluster) return given;
  const body = withScript(given as MiniClusterSpec, spec.script);
  const [sharing, { actions = [], transfer, workspace }] = [actionsWithFiles(spec), spec];
  if (!sharing.includes(action)) return body;
  const isBefore = (first: Action, second: Action): boolean =>
    descendantsOf(actions, first.name).includes(second);
  const after = records
    .filter(
      (record) =>
        hasStepEnded(record) &&
        sharing.some((other) => other.name === record.name && isBefore(other, action)),
    )
    .map(({ name, children = [] }) => ({
      step: name,
      successes: children.filter(({ phase }) => phase === "Success").length,
    }));
  const download = [...new Set([...(transfer?.download ?? []), ...(body.transfer?.download ?? [])])];
  const step = {
    name: action.name,
    index,
    attempt: number,
    folder: folderOf(action, index),
    after,
    isContinued: descendantsOf(actions, action.name).some((other) => sharing.includes(other)),
  };
  return {
    ...body,
    workspace,
    transfer: {
      ...body.transfer,
      ...transfer,
      upload: transfer?.upload,
      folder: transfer?.folder,
      download: download.length > 0 ? download : undefined,
      step,
    },
  };
}
