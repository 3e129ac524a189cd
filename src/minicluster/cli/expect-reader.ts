import type { Client } from "../../kube/client.ts";
import { isAllowed } from "../../kube/rbac.ts";
import { annotations } from "../api/names.ts";

/** The annotation that has a short job's lead wait for `run`. It would wait in vain for a user who may not exec. */
export async function expectReader(client: Client, namespace: string): Promise<Record<string, string>> {
  const exec = { namespace, resource: "pods", subresource: "exec" };
  const answers = await Promise.all(
    ["get", "create"].map((verb) => isAllowed(client, { ...exec, verb }).catch(() => false)),
  );
  return answers.every(Boolean) ? { [annotations.readerExpected]: "true" } : {};
}
