import { stringify } from "yaml";
import { checkers } from "../../src/kinds.ts";
import type { Pod } from "../../src/kube/objects.ts";
import { examine } from "../../src/manifests/load.ts";
import { type MiniCluster, spec as specSchema } from "../../src/minicluster/api/minicluster.ts";
import { childrenOf } from "../../src/minicluster/controller/children/all.ts";
import { indexedJob } from "../../src/minicluster/controller/children/job.ts";
import { currentPhaseOf } from "../../src/minicluster/controller/status/progress.ts";
import { ranksOf } from "../../src/minicluster/controller/status/ranks.ts";
import { statusOf } from "../../src/minicluster/controller/status/status.ts";
import { type Plan, planFor } from "../../src/minicluster/plan/plan.ts";

export interface Input {
  name: string;
  /** The smaller of the two sizes. The other is ten times this. */
  size: number;
  /** Builds an input of this size, and returns the work to measure. */
  prepare: (size: number) => () => unknown;
}

function times<T>(count: number, make: (index: number) => T): T[] {
  return Array.from({ length: count }, (_, index) => make(index));
}

function mapOf(count: number, prefix: string, make: (index: number) => unknown): object {
  return Object.fromEntries(times(count, (index) => [`${prefix}${index}`, make(index)]));
}

function manifest(main: object, spec: object = {}, name = "c"): { spec: object } {
  const head = { apiVersion: "flux-framework.org/v1alpha2", kind: "MiniCluster", metadata: { name } };
  return { ...head, spec: { containers: [{ image: "app", command: "app", ...main }], ...spec } };
}

function planOf(object: { spec: object }): Plan {
  return planFor({ ...object, spec: specSchema.parse(object.spec) } as MiniCluster);
}

/** Validates a file. A refusal would be quick at any size, so it must have as many errors as are expected. */
function validating(text: string, expectedErrors = 0): () => void {
  return () => {
    const { diagnostics } = examine(checkers, [{ name: "input", text }], { warnForKubectl: true });
    const errors = diagnostics.filter(({ severity }) => severity === "error");
    if (errors.length !== expectedErrors) throw new Error(`${errors.length} errors: ${errors[0]?.message}`);
  };
}

function validatingAndPlanning(object: { spec: object }): () => unknown {
  const validate = validating(stringify(object, { lineWidth: 0 }));
  return () => {
    validate();
    return JSON.stringify(childrenOf(planOf(object)));
  };
}

function variables(count: number): () => unknown {
  const env = times(count, (index) => ({ name: `B${index}`, value: "x" }));
  const podTemplate = { spec: { containers: [{ name: "c", env }] } };
  return validatingAndPlanning(manifest({ environment: mapOf(count, "A", () => "x") }, { podTemplate }));
}

function aliases(count: number): () => unknown {
  const pairs = times(count, (index) => `A${index}: &a${index} ${index}, B${index}: *a${index}`);
  return validating(stringify(manifest({ environment: "PAIRS" })).replace("PAIRS", `{${pairs.join(", ")}}`));
}

function podStatuses(size: number): () => unknown {
  const plan = planOf(manifest({}, { size }));
  const job = indexedJob(plan);
  const pods = times(size, (index): Pod => {
    const state = index % 3 ? { running: {} } : { terminated: { exitCode: 75, message: "attempts=1\n" } };
    const main = { name: "c", image: "app", imageID: "", restartCount: 0, ready: index % 3 === 1, state };
    const annotations = { "batch.kubernetes.io/job-completion-index": String(index) };
    return {
      metadata: { name: `c-${index}`, annotations, labels: { "muster/minicluster": "c" } },
      spec: { nodeName: `node-${index}`, containers: [] },
      status: { containerStatuses: [main] },
    };
  });
  return () => {
    const ranks = ranksOf(pods);
    return statusOf(plan.cluster, { plan, job, ranks, phaseAndReason: currentPhaseOf(plan, job, ranks) }, 0);
  };
}

/** Repeats a piece of text to a length in KiB. */
const filled = (piece: string, kibibytes: number): string => piece.repeat((kibibytes * 1024) / piece.length);

export const inputs: Input[] = [
  { name: "variables", size: 2_500, prepare: variables },
  {
    name: "script",
    size: 80,
    prepare: (size) =>
      validatingAndPlanning(
        manifest({ command: undefined, commands: { script: filled('echo "$A"\n', size) } }),
      ),
  },
  {
    name: "unclosed quotes",
    size: 80,
    prepare: (size) => validatingAndPlanning(manifest({ command: `app ${filled('$( \\"', size)}` })),
  },
  {
    name: "documents",
    size: 100,
    prepare: (size) => validating(times(size, (n) => stringify(manifest({}, {}, `c${n}`))).join("---\n")),
  },
  { name: "aliases", size: 500, prepare: aliases },
  {
    name: "errors",
    size: 500,
    prepare: (size) => validating(stringify(manifest(mapOf(size, "field", () => 1))), size),
  },
  { name: "pods", size: 1_000, prepare: podStatuses },
];
