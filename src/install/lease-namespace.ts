import { findRival } from "../controller/election/other-leases.ts";
import type { Kind } from "../kind.ts";
import type { Client } from "../kube/client.ts";
import { ignoring } from "../kube/errors.ts";
import { namespaces } from "../kube/resources.ts";
import { InstallError } from "../terminal/errors.ts";

/**
 * Makes a namespace ready to hold the Lease of an operator for every namespace, when the user has named none. It throws
 * if another such operator has its Lease elsewhere, since both would then act on the same objects.
 */
export async function prepareLeaseNamespace(
  client: Client,
  name: string,
  controllers: readonly Kind[],
): Promise<void> {
  const names = controllers.map((kind) => kind.name);
  const theirs = (await findRival(client, name, names))?.metadata.namespace;
  if (theirs)
    throw new InstallError(
      `another operator serves every namespace, and has its Lease in ${theirs}; stop it, or add --lease-namespace ${theirs} to take turns with it`,
    );
  // A user who may not create namespaces can still use one that exists.
  await client.create(namespaces, { metadata: { name } }).catch(ignoring(403, 409));
}
