import { readFile } from "node:fs/promises";
import http from "node:http";
import https from "node:https";
import { createSecureContext } from "node:tls";
import type { KubeConfig } from "@kubernetes/client-node/dist/config.js";
import { CredentialsError, messageOf } from "./errors.ts";

/** The connection pool and the authentication headers for a request to the API server. */
export interface RequestAuth {
  agent: http.Agent;
  headers: Record<string, string>;
}

const refreshMs = 30_000;

/**
 * Reloads tokens and certificates regularly, and keeps a pool of keep-alive connections for the current
 * certificate.
 */
export class Credentials {
  readonly server: URL;
  readonly namespace: string;
  #access?: Promise<RequestAuth>;
  #expiresAt = 0;
  #pool?: { identity: string; agent: http.Agent };

  constructor(private readonly config: KubeConfig) {
    const server = config.getCurrentCluster()?.server ?? "";
    if (!URL.canParse(server)) throw new CredentialsError(`the kubeconfig's server "${server}" is no URL`);
    this.server = new URL(server);
    this.namespace = config.getContextObject(config.getCurrentContext())?.namespace ?? "default";
  }

  access(): Promise<RequestAuth> {
    if (!this.#access || Date.now() >= this.#expiresAt) {
      this.#expiresAt = Date.now() + refreshMs;
      this.#access = this.#load();
    }
    return this.#access;
  }

  /** Makes the next request read the credentials again. */
  expire(): void {
    this.#expiresAt = 0;
  }

  close(): void {
    this.#pool?.agent.destroy();
  }

  async #load(): Promise<RequestAuth> {
    const headers: Record<string, string> = {};
    const options: https.RequestOptions = { headers };
    const provider = this.config.getCurrentUser()?.authProvider as
      | { config?: { tokenFile?: string } }
      | undefined;
    try {
      await this.config.applyToHTTPSOptions(options);
      Object.assign(headers, options.headers);
      // The token file is read here because KubeConfig caches it for a minute, even after the server refuses
      // it.
      if (provider?.config?.tokenFile)
        headers.Authorization = `Bearer ${(await readFile(provider.config.tokenFile, "utf8")).trim()}`;
      if (options.auth) headers.Authorization = `Basic ${Buffer.from(options.auth).toString("base64")}`;
      return { agent: this.#agentFor(options), headers };
    } catch (cause) {
      this.expire();
      throw new CredentialsError(`cannot get credentials: ${messageOf(cause).trim()}`, { cause });
    }
  }

  #agentFor({ ca, cert, key, servername, rejectUnauthorized, agent }: https.RequestOptions): http.Agent {
    const identity = JSON.stringify([ca, cert]);
    if (this.#pool?.identity === identity) return this.#pool.agent;
    const keepAlive = { keepAlive: true, keepAliveMsecs: 10_000, timeout: 60_000 };
    // The TLS context is built once. An agent that is given raw certificates parses them for each connection
    // and hashes them for each request.
    const secureContext = createSecureContext({ ca, cert, key });
    const tls = { secureContext, servername, rejectUnauthorized: rejectUnauthorized !== false };
    let fresh = new http.Agent(keepAlive);
    if (this.config.getCurrentCluster()?.proxyUrl && typeof agent === "object") fresh = agent;
    else if (this.server.protocol === "https:") fresh = new https.Agent({ ...keepAlive, ...tls });
    // The old pool is not destroyed: its watches run on, and its idle sockets time out.
    this.#pool = { identity, agent: fresh };
    return fresh;
  }
}
