import { admissionObjects } from "../install/admission.ts";
import { crds, foreignKinds, installCrds } from "../install/crds.ts";
import { prepareLeaseNamespace } from "../install/lease-namespace.ts";
import { definitionName } from "../install/names.ts";
import { operatorObjects } from "../install/objects.ts";
import {
  checkNotManagedByHelm,
  installOperator,
  uninstallOperator,
  waitForRollout,
} from "../install/operator.ts";
import { rbac, userRoles } from "../install/role.ts";
import { defaults, type Installation } from "../install/settings.ts";
import type { Client } from "../kube/client.ts";
import type { KubeObject } from "../kube/objects.ts";
import { InputError } from "../terminal/errors.ts";
import type { ConnectionFlags } from "../terminal/options.ts";
import { type Format, serializeAll } from "../terminal/serialize.ts";
import { print, printable, printStderr } from "../terminal/terminal.ts";
import { connect } from "./connection.ts";

type Flags = ConnectionFlags &
  Omit<Installation, "image" | "namespace" | "resources" | "part"> &
  Installation["resources"] & {
    image?: string;
    crdsOnly?: boolean;
    prepare?: boolean;
    operatorOnly?: boolean;
    dryRun?: boolean;
    takeOver?: boolean;
    timeout: number;
    output: Format;
  };

function report({ kind, metadata }: KubeObject, what: string): void {
  print(`${kind?.toLowerCase()}/${metadata.name} ${what}`);
}

/** The operator's settings from the flags, or `undefined` with `--crds-only`. */
function installationFrom(flags: Flags): Installation | undefined {
  const { image = "", crdsOnly, namespace, requests, limits } = flags;
  if (crdsOnly) return undefined;
  const part = flags.prepare ? "rights" : flags.operatorOnly ? "workload" : undefined;
  if (part && !namespace) throw new InputError("name the team's namespace with --namespace");
  if (!image && part !== "rights")
    throw new InputError(
      "name the operator's image with --image (docs/operations.md says how to build one), or add --crds-only",
    );
  return {
    ...flags,
    image,
    part,
    namespaced: flags.namespaced || !!part,
    namespace: namespace || defaults.namespace,
    resources: { requests, limits },
  };
}

function objectsToPrint(
  { controllers, operatorOnly }: Flags,
  installation: Installation | undefined,
): object[] {
  const own = installation ? operatorObjects(installation) : [];
  if (operatorOnly) return own;
  return [
    ...controllers.flatMap(admissionObjects),
    ...crds(controllers),
    ...controllers.flatMap(userRoles),
    ...(installation
      ? [{ apiVersion: "v1", kind: "Namespace", metadata: { name: installation.namespace } }]
      : []),
    ...own,
  ];
}

/** Installs what all of a cluster's operators share: the CRDs, their policies and the users' roles. */
async function installShared(client: Client, flags: Flags): Promise<void> {
  const { controllers } = flags;
  const foreign = flags.takeOver ? [] : await foreignKinds(client, controllers);
  for (const { api } of foreign)
    printStderr(
      `passed over the CRD ${definitionName(api.resource)}, which Muster did not install; --take-over replaces it`,
    );
  const own = controllers.filter((kind) => !foreign.includes(kind));
  for (const name of await installCrds(client, { ...flags, controllers: own }))
    print(`customresourcedefinition/${name} installed`);
  for (const object of own.flatMap(admissionObjects)) report(object, "installed");
  for (const role of own.flatMap(userRoles)) report(await client.apply(rbac.clusterRoles, role), "installed");
}

export async function install(flags: Flags): Promise<void> {
  const installation = installationFrom(flags);
  if (flags.dryRun) return print(serializeAll(objectsToPrint(flags, installation), flags.output));
  const { client } = connect(flags);
  if (installation && !flags.prepare) await checkNotManagedByHelm(client, installation.namespace);
  if (installation && !installation.namespaced && !flags.leaseNamespace)
    await prepareLeaseNamespace(client, installation.namespace, flags.controllers);
  if (!flags.operatorOnly) await installShared(client, flags);
  if (!installation) return;
  const { namespace } = installation;
  await installOperator(client, installation, report);
  if (flags.prepare)
    return printStderr(
      `The admin of ${namespace} can now run: muster install --operator-only -n ${namespace} --image IMAGE`,
    );
  if (flags.timeout === 0) return;
  await waitForRollout(client, namespace, flags.timeout, (message) => printStderr(printable(message)));
  printStderr(`The operator is ready, in ${namespace}.`);
}

export async function uninstall(flags: ConnectionFlags & { operatorOnly?: boolean }): Promise<void> {
  const namespace = flags.namespace || defaults.namespace;
  let count = 0;
  const part = flags.operatorOnly ? "workload" : undefined;
  await uninstallOperator(connect(flags).client, { namespace, part }, (object, what) => {
    count++;
    report(object, what);
  });
  printStderr(
    count > 0 ? "The CRDs and your objects are kept." : `No operator is installed in ${namespace}.`,
  );
}
