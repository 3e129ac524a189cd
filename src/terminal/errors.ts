import { ApiError, ConnectionError, CredentialsError, messageOf } from "../kube/errors.ts";

/** The command line or a manifest is wrong. The message is printed as it is, and the command exits with 2. */
export class InputError extends Error {}

/** The state of the cluster does not allow the installation. The message says what to do about it. */
export class InstallError extends Error {}

const tryASandbox = "point KUBECONFIG or --kubeconfig at a cluster, or add --sandbox for a local one";

function explainRefusal({ status, message, path }: ApiError): string {
  if (status === 401)
    return "the cluster does not accept your credentials; log in again, or choose another --context";
  if (status === 403 && /cannot \w+ resource/.test(message))
    return `${message}; ask the cluster's administrator for that right`;
  // The API server sends these messages for a path that it does not serve. Only Muster's own kinds can be
  // missing in that way.
  if (status === 404 && /could not find the requested resource|page not found/.test(message)) {
    const [, group, plural] = /\/apis\/([^/]+)\/[^/]+\/(?:namespaces\/[^/]+\/)?([^/]+)/.exec(path) ?? [];
    return `the cluster does not serve ${plural}.${group}; install the CRDs with \`muster install --crds-only\``;
  }
  return message;
}

/**
 * Turns an error into a message with its remedy, and an exit code. Only a bug in Muster gets a stack trace.
 */
export function explain(error: unknown): { message: string; exitCode: number } {
  if (error instanceof InputError) return { message: error.message, exitCode: 2 };
  if (error instanceof ApiError) return { message: explainRefusal(error), exitCode: 1 };
  if (error instanceof CredentialsError || error instanceof ConnectionError) {
    return { message: `${error.message}; ${tryASandbox}`, exitCode: 1 };
  }
  const isBug = error instanceof TypeError || error instanceof RangeError || error instanceof ReferenceError;
  return { message: (isBug && error.stack) || messageOf(error), exitCode: 1 };
}
