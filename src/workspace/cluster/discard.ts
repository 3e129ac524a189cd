import type { Client } from "../../kube/client.ts";
import { configMaps } from "../../kube/resources.ts";
import { type Owner, temporaryNameOf } from "../api/names.ts";
import { findRecord } from "./wake.ts";

/** Deletes the temporary workspace of work whose results have waited for as long as `keepSeconds` allows. */
export async function discardTemporary(client: Client, namespace: string, owner: Owner): Promise<void> {
  const record = await findRecord(client, { namespace, name: temporaryNameOf(owner) });
  if (record?.metadata.ownerReferences?.some(({ uid }) => uid === owner.uid))
    await client.delete(configMaps, record);
}
