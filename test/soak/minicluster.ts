import { miniClusters } from "../../src/minicluster/api/minicluster.ts";
import { markingTask, order } from "../support/marks.ts";
import { sandbox } from "../support/site.ts";
import { flux, images, mpich, openmpi, plain, torch } from "../support/specs.ts";
import { checkMiniCluster } from "./minicluster-promises.ts";
import { temporaryWorkspace, workspaceFields } from "./workspaces.ts";

/** The taint of the nodes that the soak loses. Only MiniClusters tolerate it. */
export const fragile = { key: "example.com/fragile", effect: "NoSchedule" };

export const hasFlux = sandbox.images.includes(images.flux);

/** Lets work that a fault has not ended end by itself, as it was meant to. */
export function release(site, work) {
  if (work.fails) order(site, work.id, "exit", work.size - 1);
  else order(site, work.id, "finish");
}

function pickWorkspace({ lasting, needsWorkspace, isSheltered }, random) {
  if (isSheltered) return temporaryWorkspace();
  const without = needsWorkspace ? [] : [undefined, undefined];
  return random.pick([temporaryWorkspace(), temporaryWorkspace(), lasting, ...without]);
}

/**
 * A MiniCluster with settings by chance. If `isHeld` is set, it runs until it is released. Faults note on it what they
 * excuse: each of its `losses` one more attempt, and `stoppedNodes` the tasks that had no time to save their state.
 * Its tasks write files if it has a `workspace`, which may be the round's `lasting` one. With `isSheltered`, it has
 * a temporary one, and both keep off the nodes that the soak loses.
 */
export const miniCluster = {
  resource: miniClusters,
  spec: (site, work, random) => {
    const builds = { mpich, openmpi, torch, plain, flux };
    const runtime = random.pick(["mpich", "openmpi", "torch", "plain", ...(hasFlux ? ["flux", "flux"] : [])]);
    const action = random.pick([undefined, undefined, "Replace", "Replace", "Fail"]);
    Object.assign(work, {
      runtime,
      size: random.pick([2, 2, 2, 3]),
      backoffLimit: random.below(8) === 0 && !work.isSheltered ? 0 : 100,
      nodeLoss: action && { afterSeconds: 1, action },
      losses: [],
      stoppedNodes: [],
      nodeOutages: [],
      workspace: work.workspace ?? pickWorkspace(work, random),
      edits: 0,
    });
    if (!work.isHeld) release(site, work);
    const main = {
      ...markingTask(site, work.id),
      environment: { TEXT: work.text, ...(work.workspace && { WRITES_FILES: "1" }) },
      workingDir: work.workspace && "/work",
      resources: { requests: { memory: "16Mi" }, limits: { memory: "256Mi" } },
    };
    // This volume stands for a node's disk, and is small enough to fill.
    const volumes = [{ name: "flux-view", emptyDir: { medium: "Memory", sizeLimit: "16Mi" } }];
    const tolerations = work.isSheltered ? [] : [{ ...fragile, operator: "Exists" }];
    const podTemplate = { spec: { volumes, tolerations } };
    const { size, backoffLimit, nodeLoss } = work;
    return builds[runtime](main, { size, backoffLimit, nodeLoss, podTemplate, ...workspaceFields(work) });
  },
  reported: ({ reason }) => ({
    work: { Completed: "succeeded", WorkloadFailed: "failed" }[reason] ?? "unknown",
  }),
  check: checkMiniCluster,
};
