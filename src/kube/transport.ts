import http from "node:http";
import https from "node:https";
import type { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { pause } from "./backoff.ts";
import type { Credentials, RequestAuth } from "./credentials.ts";
import { ApiError, ConnectionError, hasStatus } from "./errors.ts";
import { formatJson, parseJson } from "./json.ts";

export type Query = Record<string, string | number | boolean | string[] | undefined>;

export interface Request {
  method?: string;
  path: string;
  query?: Query;
  body?: unknown;
  headers?: Record<string, string>;
  signal?: AbortSignal;
  /** The time limit for the request and its whole response. 0 means no limit, for streams. */
  timeoutMs?: number;
}

export interface Hooks {
  /** Is called before each write or exec, and throws to prevent it. */
  beforeWrite?: () => void;
  /** Is called after each request with the HTTP status, or with `undefined` if no response arrived. */
  onResponse?: (method: string, status: number | undefined) => void;
}

const defaultTimeoutMs = 30_000;
const throttledRetries = 5;

function isStaleSocket(error: unknown, request: http.ClientRequest): boolean {
  return request.reusedSocket && (error as NodeJS.ErrnoException).code === "ECONNRESET";
}

/**
 * Sends HTTP requests to the API server. It sets timeouts, reloads credentials after a 401, and waits after a
 * 429.
 */
export class Transport {
  constructor(
    readonly credentials: Credentials,
    readonly hooks: Hooks = {},
  ) {}

  url(path: string, query: Query = {}): URL {
    const url = new URL(this.credentials.server);
    url.pathname = url.pathname.replace(/\/$/, "") + path;
    for (const [name, value] of Object.entries(query)) {
      for (const item of [value ?? []].flat()) url.searchParams.append(name, String(item));
    }
    return url;
  }

  async json<T>(request: Request): Promise<T> {
    const response = await this.open(request);
    try {
      return parseJson(await text(response)) as T;
    } catch (cause) {
      throw new ConnectionError(this.credentials.server.origin, cause);
    }
  }

  /** Resolves with a successful response, whose body the caller must consume. */
  open(request: Request): Promise<http.IncomingMessage> {
    return this.authenticated((auth) => this.#exchange(request, auth), request.signal);
  }

  /**
   * Calls `send` with the current credentials. If the server refuses those, it calls `send` once more with new ones. If
   * the server answers with 429, it waits and calls `send` again.
   */
  async authenticated<T>(send: (auth: RequestAuth) => Promise<T>, signal?: AbortSignal): Promise<T> {
    for (let attempt = 0; ; attempt++) {
      const auth = await this.credentials.access();
      try {
        return await send(auth);
      } catch (error) {
        if (hasStatus(error, 401)) this.credentials.expire(auth);
        // The server does not act on a request that gets 401 or 429, so even a write is safe to send again.
        if (hasStatus(error, 401) && attempt === 0) continue;
        if (!hasStatus(error, 429) || attempt >= throttledRetries) throw error;
        await pause(Math.min(error.retryAfterMs ?? 1000, 10_000), signal);
      }
    }
  }

  async #exchange(request: Request, auth: RequestAuth): Promise<http.IncomingMessage> {
    const response = await this.#send(request, auth);
    const status = response.statusCode ?? 0;
    if (status < 300) return response;
    const body = await text(response).catch(() => "");
    throw Object.assign(ApiError.fromResponse(status, body, response.headers["retry-after"]), {
      path: request.path,
    });
  }

  #send(request: Request, auth: RequestAuth): Promise<http.IncomingMessage> {
    const { agent, headers } = auth;
    const { method = "GET", signal, timeoutMs = defaultTimeoutMs } = request;
    const url = this.url(request.path, request.query);
    if (method !== "GET") this.hooks.beforeWrite?.();
    return new Promise((resolve, reject) => {
      const outgoing = (url.protocol === "http:" ? http : https).request(url, {
        method,
        agent,
        signal,
        headers: {
          Accept: "application/json, */*",
          "Content-Type": "application/json",
          "User-Agent": "muster",
          ...headers,
          ...request.headers,
        },
      });
      if (timeoutMs > 0) {
        const expire = (): void => void outgoing.destroy(new Error(`timed out after ${timeoutMs / 1000} s`));
        const timer = setTimeout(expire, timeoutMs);
        outgoing.on("close", () => clearTimeout(timer));
      }
      let answered = false;
      outgoing.on("response", (response) => {
        answered = true;
        this.hooks.onResponse?.(method, response.statusCode);
        resolve(response);
      });
      outgoing.on("error", (error) => {
        if (answered) return;
        this.hooks.onResponse?.(method, undefined);
        // The server may close a pooled connection just as we reuse it. Only a read is safe to repeat.
        if (method === "GET" && isStaleSocket(error, outgoing)) resolve(this.#send(request, auth));
        else reject(new ConnectionError(url.origin, error));
      });
      // The body is sent as bytes, because Node would encode the headers as UTF-8 along with a string.
      const body = request.body === undefined ? undefined : Buffer.from(formatJson(request.body));
      // Node sends a DELETE's body with no framing unless Content-Length is set.
      if (body) outgoing.setHeader("Content-Length", body.length);
      outgoing.end(body);
    });
  }
}

/**
 * The lines of a stream, each with its newline; the last may lack one. Unlike `readline`, this passes
 * on the stream's errors and leaves carriage returns alone.
 */
export async function* lines(stream: Readable, encoding: BufferEncoding = "utf8"): AsyncGenerator<string> {
  let rest = "";
  for await (const chunk of stream.setEncoding(encoding) as AsyncIterable<string>) {
    let start = 0;
    for (let end = chunk.indexOf("\n"); end >= 0; end = chunk.indexOf("\n", start)) {
      yield rest + chunk.slice(start, end + 1);
      rest = "";
      start = end + 1;
    }
    rest += chunk.slice(start);
  }
  if (rest) yield rest;
}
