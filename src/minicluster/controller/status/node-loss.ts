import { timestamp } from "../../../kube/objects.ts";
import type { Plan } from "../../plan/plan.ts";
import { podFailure } from "./failure.ts";
import { failed, type PhaseAndReason, type Wait } from "./phase.ts";
import type { Rank } from "./ranks.ts";

const namesShown = 4;

function list(noun: string, all: (string | undefined)[]): string {
  const names = [...new Set(all)];
  const more = names.length > namesShown ? ` and ${names.length - namesShown} more` : "";
  return `${noun}${names.length > 1 ? "s" : ""} ${names.slice(0, namesShown).join(", ")}${more}`;
}

/** The pods on unreachable nodes: the first that was lost, since when, and a sentence that names them. */
function lostNodes(ranks: Rank[]): { first: Rank; since: number; text: string } | undefined {
  const lost = ranks
    .filter(({ nodeLostAt }) => nodeLostAt)
    .sort((a, b) => (a.nodeLostAt ?? 0) - (b.nodeLostAt ?? 0));
  const [first] = lost;
  if (!first?.nodeLostAt) return undefined;
  const nodes = list(
    "node",
    lost.map(({ pod }) => pod.spec?.nodeName),
  );
  const pods = list(
    "pod",
    lost.map(({ pod }) => pod.metadata.name),
  );
  return {
    first,
    since: first.nodeLostAt,
    text: `Kubernetes lost contact with ${nodes} at ${timestamp(first.nodeLostAt)}, and so with ${pods}`,
  };
}

/** The wait for an unreachable node, with what will end it. */
export function nodeWait({ nodeLoss }: Plan, ranks: Rank[]): Wait | undefined {
  const lost = lostNodes(ranks);
  if (!lost) return undefined;
  const { since, text } = lost;
  const action = nodeLoss?.action === "Fail" ? "fails the MiniCluster" : "replaces what ran there";
  const remedy = nodeLoss
    ? `nodeLoss ${action} at ${timestamp(since + nodeLoss.afterSeconds * 1000)}`
    : "tasks may still run there, so Muster waits; if the node is down for good, set spec.nodeLoss, delete its pods with --force, or taint it node.kubernetes.io/out-of-service";
  return { reason: "NodeLost", message: `${text}; ${remedy}`, since };
}

/** The failure that `nodeLoss.action: Fail` asks for, and when it is due. */
export function nodeFailure(
  { nodeLoss }: Plan,
  ranks: Rank[],
): { at: number; result: PhaseAndReason } | undefined {
  const lost = nodeLoss?.action === "Fail" ? lostNodes(ranks) : undefined;
  if (!lost || !nodeLoss) return undefined;
  const message = `${lost.text}; it was not back within nodeLoss.afterSeconds (${nodeLoss.afterSeconds})`;
  return {
    at: lost.since + nodeLoss.afterSeconds * 1000,
    result: { ...failed("NodeLost", message), failure: podFailure(lost.first) },
  };
}
