import { ownerReferences } from "../../src/controller/ownership.ts";
import { client } from "./site.ts";

export const hoursAgo = (hours) =>
  new Date(Date.now() - hours * 3_600_000).toISOString().replace(/\.\d+/, "");

/** The status of work that ended some hours ago. */
export const endedAs = (phase, hours, fields) => ({ phase, completionTime: hoursAgo(hours), ...fields });

/** Stores work with a status, as an operator would have left it. `parent` is what an earlier call resolved with. */
export async function record(site, kind, name, { spec, status, parent, ...metadata }) {
  const owners = parent && ownerReferences(parent, parent);
  const created = await site.add(kind, name, { metadata: { ...metadata, ownerReferences: owners }, spec });
  const sized = kind.kind === "MiniCluster" ? { size: 1, maximumSize: 1, selector: "", jobid: "" } : {};
  return client.patch(
    kind,
    { ...created.metadata, subresource: "status" },
    { status: { ...sized, ...status } },
  );
}
