import digest from "../../build/agent-digest.txt";

/**
 * The agent's files are in three immutable ConfigMaps, because one holds only 1 MiB. All MiniClusters and workspaces of a
 * namespace that were started by one version of Muster share them.
 */

/** Tells one version of the agent from another. */
export const agentDigest = digest;

export const agentParts = ["script", "amd64", "arm64"] as const;

export type AgentPart = (typeof agentParts)[number];

/** The name of one of those ConfigMaps or, with no part, of the empty one that owns them. */
export function agentConfigMapName(part?: AgentPart): string {
  return ["muster-agent", digest, part].filter(Boolean).join("-");
}
