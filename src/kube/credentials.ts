import { readFile } from "node:fs/promises";
import type http from "node:http";
import type https from "node:https";
import { createAgent } from "./agent.ts";
import { CredentialPlugin } from "./credential-plugin.ts";
import { CredentialsError, messageOf } from "./errors.ts";
import type { Kubeconfig, UserFields } from "./kubeconfig.ts";
import { proxyFor } from "./proxy.ts";

type Headers = Record<string, string | string[]>;

/** The connection pool and the authentication headers for a request to the API server. */
export interface RequestAuth {
  agent: http.Agent;
  headers: Headers;
}

const refreshMs = 30_000;

/** The headers with which a user acts as another. KubeConfig itself supports only `Impersonate-User`. */
function impersonation(user: UserFields): Headers {
  const extras = Object.entries(user["as-user-extra"] ?? {});
  const headers = {
    "Impersonate-User": user.as,
    "Impersonate-Uid": user["as-uid"],
    "Impersonate-Group": user["as-groups"],
    ...Object.fromEntries(
      extras.map(([key, values]) => [`Impersonate-Extra-${encodeURIComponent(key)}`, values]),
    ),
  };
  // Node writes a header as Latin-1, and the server reads it as UTF-8.
  const asBytes = (value: string): string => Buffer.from(String(value)).toString("latin1");
  return Object.fromEntries(
    Object.entries(headers).flatMap(([name, values]) =>
      values ? [[name, [values].flat().map(asBytes)]] : [],
    ),
  );
}

/**
 * Reloads tokens and certificates regularly, and keeps a pool of keep-alive connections for the current
 * certificate.
 */
export class Credentials {
  readonly server: URL;
  readonly namespace: string;
  readonly #proxy?: URL;
  readonly #plugin?: CredentialPlugin;
  #access?: Promise<RequestAuth>;
  #latest?: RequestAuth;
  #expiresAt = 0;
  #pool?: { identity: string; agent: http.Agent };

  constructor(private readonly kubeconfig: Kubeconfig) {
    const { config, user, env } = kubeconfig;
    const { server = "", proxyUrl } = config.getCurrentCluster() ?? {};
    if (!URL.canParse(server)) throw new CredentialsError(`the kubeconfig's server "${server}" is no URL`);
    this.server = new URL(server);
    this.namespace = config.getContextObject(config.getCurrentContext())?.namespace ?? "default";
    this.#proxy = proxyFor(this.server, proxyUrl, env);
    if (user.exec && !user.token) this.#plugin = new CredentialPlugin(user.exec, env);
  }

  access(): Promise<RequestAuth> {
    if (!this.#access || Date.now() >= this.#expiresAt) {
      this.#expiresAt = Date.now() + refreshMs;
      this.#access = this.#load();
    }
    return this.#access;
  }

  /**
   * Makes the next request get new credentials in place of those that the server refused. If they have been
   * replaced already, it does nothing, so that requests that fail together cause one prompt.
   */
  expire({ agent, headers }: RequestAuth): void {
    if (agent !== this.#latest?.agent || headers.Authorization !== this.#latest.headers.Authorization) return;
    this.#latest = undefined;
    this.#expiresAt = 0;
    this.#plugin?.forget();
  }

  close(): void {
    this.#pool?.agent.destroy();
  }

  async #load(): Promise<RequestAuth> {
    const { config, user } = this.kubeconfig;
    const options: https.RequestOptions = {};
    const provider = config.getCurrentUser()?.authProvider as { config?: { tokenFile?: string } } | undefined;
    try {
      await config.applyToHTTPSOptions(options);
      const headers = { ...(options.headers as Headers), ...impersonation(user) };
      await this.#applyPlugin(options, headers);
      // The token file is read here because KubeConfig caches it for a minute, even after the server refuses
      // it.
      if (provider?.config?.tokenFile)
        headers.Authorization = `Bearer ${(await readFile(provider.config.tokenFile, "utf8")).trim()}`;
      if (options.auth) headers.Authorization = `Basic ${Buffer.from(options.auth).toString("base64")}`;
      return (this.#latest = { agent: this.#agentFor(options), headers });
    } catch (cause) {
      this.#expiresAt = 0;
      throw new CredentialsError(`cannot get credentials: ${messageOf(cause).trim()}`, { cause });
    }
  }

  async #applyPlugin(options: https.RequestOptions, headers: Headers): Promise<void> {
    if (!this.#plugin) return;
    const { cluster } = this.kubeconfig;
    const { token, clientCertificateData, clientKeyData } = await this.#plugin.credential({
      server: cluster.server,
      "tls-server-name": cluster["tls-server-name"],
      "insecure-skip-tls-verify": cluster["insecure-skip-tls-verify"],
      "certificate-authority-data": (options.ca as Buffer | undefined)?.toString("base64"),
      "proxy-url": cluster["proxy-url"],
      config: cluster.extensions?.find(({ name }) => name === "client.authentication.k8s.io/exec")?.extension,
    });
    if (token) headers.Authorization = `Bearer ${token}`;
    if (clientCertificateData) Object.assign(options, { cert: clientCertificateData, key: clientKeyData });
  }

  #agentFor(options: https.RequestOptions): http.Agent {
    const identity = JSON.stringify([options.ca, options.cert]);
    // The old pool is not destroyed: its watches run on, and its idle sockets time out.
    if (this.#pool?.identity !== identity)
      this.#pool = { identity, agent: createAgent(this.server, this.#proxy, options) };
    return this.#pool.agent;
  }
}
