import { ApiError, ConnectionError, CredentialsError, messageOf } from "../kube/errors.ts";

/** The command line or a manifest is wrong. Each line is ready to print. */
export class InputError extends Error {}

const tryASandbox = "point KUBECONFIG or --kubeconfig at a cluster, or add --sandbox for a local one";

function explainRefusal({ status, message, path }: ApiError): string {
  if (status === 401)
    return "the cluster does not accept your credentials; log in again, or choose another --context";
  if (status === 403 && /cannot \w+ resource/.test(message))
    return `${message}; ask the cluster's administrator for that right`;
  // The server's words for a path that it does not serve. Only our own kinds may be missing.
  if (status === 404 && /could not find the requested resource|page not found/.test(message)) {
    const [, group, plural] = /\/apis\/([^/]+)\/[^/]+\/(?:namespaces\/[^/]+\/)?([^/]+)/.exec(path) ?? [];
    return `the cluster does not serve ${plural}.${group}; install the CRDs with \`muster install --crds-only\``;
  }
  return message;
}

/** One sentence for an error, with its remedy. Only a fault of ours gets a stack trace. */
export function explain(error: unknown): { message: string; exitCode: number } {
  if (error instanceof InputError) return { message: error.message, exitCode: 2 };
  if (error instanceof ApiError) return { message: explainRefusal(error), exitCode: 1 };
  if (error instanceof CredentialsError || error instanceof ConnectionError) {
    return { message: `${error.message}; ${tryASandbox}`, exitCode: 1 };
  }
  const isBug = error instanceof TypeError || error instanceof RangeError || error instanceof ReferenceError;
  return { message: (isBug && error.stack) || messageOf(error), exitCode: 1 };
}
