import type { Plan } from "../controller/plan.ts";

/**
 * The name of a runtime's Secret. It includes the start of the MiniCluster's UID, because the operator may not read
 * Secrets and has no other way to know that one is its own.
 */
export function secretNameFor({ name, cluster }: Plan, purpose: string): string {
  return [name, purpose, cluster.metadata.uid?.slice(0, 8)].filter(Boolean).join("-");
}
