import { existsSync, readFileSync } from "node:fs";
import { delimiter, dirname, join, resolve } from "node:path";
import { KubeConfig } from "@kubernetes/client-node/dist/config.js";
import { parse } from "yaml";
import { CredentialsError, messageOf } from "./errors.ts";

export interface KubeconfigSource {
  kubeconfig?: string;
  context?: string;
  env: NodeJS.ProcessEnv;
}

interface Entry {
  name: string;
  cluster?: Record<string, unknown>;
  user?: Record<string, unknown>;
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
    const fields = entry.cluster ?? entry.user ?? {};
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
 * Merges kubeconfig files as kubectl does: the first to define a name wins. KubeConfig's own merge throws on
 * a duplicate name.
 */
function merge(files: File[]): File {
  const entries = (list: "clusters" | "users" | "contexts"): Entry[] =>
    files
      .flatMap((file) => file[list] ?? [])
      .filter((entry, index, all) => all.findIndex(({ name }) => name === entry.name) === index);
  return {
    "current-context": files.map((file) => file["current-context"]).find(Boolean),
    clusters: entries("clusters"),
    users: entries("users"),
    contexts: entries("contexts"),
  };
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
export function loadKubeconfig(source: KubeconfigSource): KubeConfig {
  const config = new KubeConfig();
  const paths = kubeconfigPaths(source);
  try {
    if (paths.length > 0) config.loadFromString(JSON.stringify(merge(paths.map(readFile))));
    else if (source.env.KUBERNETES_SERVICE_HOST) config.loadFromCluster();
  } catch (cause) {
    const reason = messageOf(cause).split("\n")[0];
    throw new CredentialsError(`cannot read the kubeconfig ${paths.join(", ")}: ${reason}`, { cause });
  }
  if (source.context) {
    if (!config.getContextObject(source.context)) {
      throw new CredentialsError(`the kubeconfig has no context named "${source.context}"`);
    }
    config.setCurrentContext(source.context);
  }
  if (!config.getCurrentCluster()) throw new CredentialsError("no Kubernetes cluster is configured");
  return config;
}
