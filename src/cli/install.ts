import { admissionObjects } from "../install/admission.ts";
import { definitionName } from "../install/crd-names.ts";
import { crds, foreignKinds, installCrds } from "../install/crds.ts";
import { operatorObjects } from "../install/objects.ts";
import {
  checkNotManagedByHelm,
  installOperator,
  uninstallOperator,
  waitForRollout,
} from "../install/operator.ts";
import { rbac, userRoles } from "../install/role.ts";
import { defaults, type Installation } from "../install/settings.ts";
import type { KubeObject } from "../kube/objects.ts";
import { InputError } from "../terminal/errors.ts";
import { type Format, serializeAll } from "../terminal/serialize.ts";
import { print, printable, printStderr } from "../terminal/terminal.ts";
import { type ConnectionFlags, connect } from "./connection.ts";

type Flags = ConnectionFlags &
  Omit<Installation, "image" | "namespace" | "resources"> &
  Installation["resources"] & {
    image?: string;
    crdsOnly?: boolean;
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
  const { image, crdsOnly, namespace, requests, limits } = flags;
  if (crdsOnly) return undefined;
  if (!image)
    throw new InputError(
      "name the operator's image with --image (docs/operations.md says how to build one), or add --crds-only",
    );
  return { ...flags, image, namespace: namespace || defaults.namespace, resources: { requests, limits } };
}

export async function install(flags: Flags): Promise<void> {
  const { controllers } = flags;
  const installation = installationFrom(flags);

  if (flags.dryRun) {
    const namespaceObject = {
      apiVersion: "v1",
      kind: "Namespace",
      metadata: { name: installation?.namespace },
    };
    const rest = installation ? [namespaceObject, ...operatorObjects(installation)] : [];
    const shared = [
      ...controllers.flatMap(admissionObjects),
      ...crds(controllers),
      ...controllers.flatMap(userRoles),
    ];
    return print(serializeAll([...shared, ...rest], flags.output));
  }
  const { client } = connect(flags);
  if (installation) await checkNotManagedByHelm(client, installation.namespace);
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
  if (!installation) return;
  await installOperator(client, installation, report);
  if (flags.timeout === 0) return;
  await waitForRollout(client, installation.namespace, flags.timeout, (message) =>
    printStderr(printable(message)),
  );
  printStderr(`The operator is ready, in ${installation.namespace}.`);
}

export async function uninstall(flags: ConnectionFlags): Promise<void> {
  const namespace = flags.namespace || defaults.namespace;
  let count = 0;
  await uninstallOperator(connect(flags).client, namespace, (object, what) => {
    count++;
    report(object, what);
  });
  printStderr(
    count > 0 ? "The CRDs and your objects are kept." : `No operator is installed in ${namespace}.`,
  );
}
