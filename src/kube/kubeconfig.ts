import { existsSync, readFileSync } from "node:fs";
import { delimiter, dirname, join, resolve } from "node:path";
import { KubeConfig } from "@kubernetes/client-node/dist/config.js";
import { parse } from "yaml";
import type { PluginConfig } from "./credential-plugin.ts";
import { CredentialsError, messageOf } from "./errors.ts";

export interface KubeconfigSource {
  kubeconfig?: string;
  context?: string;
  env: NodeJS.ProcessEnv;
}

/** The fields of a kubeconfig's user that Muster reads itself. */
export type UserFields = {
  token?: string;
  exec?: PluginConfig;
  as?: string;
  "as-uid"?: string;
  "as-groups"?: string[];
  "as-user-extra"?: Record<string, string[]>;
};

type ClusterFields = Record<string, unknown> & { extensions?: { name: string; extension: unknown }[] };

/** The chosen context. Its cluster and user are also given as written, for the fields that KubeConfig drops. */
export interface Kubeconfig {
  config: KubeConfig;
  cluster: ClusterFields;
  user: UserFields;
  /** The environment that names a proxy, and that a credential plugin inherits. */
  env: NodeJS.ProcessEnv;
}

type Context = Omit<Kubeconfig, "env">;

interface Entry {
  name: string;
  cluster?: ClusterFields;
  user?: UserFields;
  context?: { cluster?: string; user?: string; namespace?: string };
}

interface File {
  "current-context"?: string;
  clusters?: Entry[];
  users?: Entry[];
  contexts?: Entry[];
}

const pathFields = ["certificate-authority", "client-certificate", "client-key", "tokenFile"];

function readFile(path: string): File {
  const file = (parse(readFileSync(path, "utf8")) ?? {}) as File;
  for (const entry of [...(file.clusters ?? []), ...(file.users ?? [])]) {
    const fields: Record<string, unknown> = entry.cluster ?? entry.user ?? {};
    for (const field of pathFields) {
      const value = fields[field];
      if (typeof value === "string" && value) fields[field] = resolve(dirname(path), value);
    }
    const exec = fields.exec as { command?: string } | undefined;
    if (exec?.command?.includes("/")) exec.command = resolve(dirname(path), exec.command);
    // KubeConfig ignores `tokenFile`, but it has an auth provider that rereads a token from a file.
    if (fields.tokenFile) {
      fields["auth-provider"] = { name: "tokenFile", config: { tokenFile: fields.tokenFile } };
    }
    // KubeConfig refuses plain HTTP, which `kubectl proxy` serves, unless TLS verification is off.
    if (String(fields.server).startsWith("http:")) fields["insecure-skip-tls-verify"] = true;
  }
  return file;
}

/**
 * Picks one context from the files, in which the first to define a name wins. KubeConfig is given only that
 * context, because it refuses a repeated name or an incomplete entry even where that is not used.
 */
function chooseContext(files: File[], chosen: string | undefined): Context | undefined {
  const find = (list: "clusters" | "users" | "contexts", wanted?: string): Entry | undefined =>
    files.flatMap((file) => file[list] ?? []).find(({ name }) => name === wanted);
  const entry = find("contexts", chosen || files.map((file) => file["current-context"]).find(Boolean));
  if (!entry && chosen) throw new CredentialsError(`the kubeconfig has no context named "${chosen}"`);
  const { context } = entry ?? {};
  const cluster = context && find("clusters", context.cluster)?.cluster;
  if (!cluster?.server) return undefined;
  // KubeConfig ignores the cluster's CA unless there is a user, so a context with none gets an empty one.
  const user = find("users", context?.user)?.user ?? {};
  const name = "chosen";
  const config = new KubeConfig();
  config.loadFromString(
    JSON.stringify({
      "current-context": name,
      clusters: [{ name, cluster }],
      // Muster runs a credential plugin itself.
      users: [{ name, user: { ...user, exec: undefined } }],
      contexts: [{ name, context: { ...context, cluster: name, user: name } }],
    }),
  );
  return { config, cluster, user };
}

function serviceAccount(): Context {
  const config = new KubeConfig();
  config.loadFromCluster();
  return { config, cluster: {}, user: {} };
}

function kubeconfigPaths({ kubeconfig, env }: KubeconfigSource): string[] {
  if (kubeconfig) return [kubeconfig];
  const paths = env.KUBECONFIG ? env.KUBECONFIG.split(delimiter) : [join(env.HOME ?? "/", ".kube/config")];
  return paths.filter((path) => path && existsSync(path));
}

/**
 * Loads the kubeconfig in kubectl's order: `--kubeconfig`, `KUBECONFIG`, `~/.kube/config`, then the pod's
 * service account.
 */
export function loadKubeconfig(source: KubeconfigSource): Kubeconfig {
  const paths = kubeconfigPaths(source);
  const usesServiceAccount = paths.length === 0 && source.env.KUBERNETES_SERVICE_HOST && !source.context;
  let loaded: Context | undefined;
  try {
    loaded = usesServiceAccount ? serviceAccount() : chooseContext(paths.map(readFile), source.context);
  } catch (cause) {
    if (cause instanceof CredentialsError) throw cause;
    const reason = messageOf(cause).split("\n")[0];
    throw new CredentialsError(`cannot read the kubeconfig ${paths.join(", ")}: ${reason}`, { cause });
  }
  if (!loaded) throw new CredentialsError("no Kubernetes cluster is configured");
  return { ...loaded, env: source.env };
}
