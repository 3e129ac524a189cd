import { readFile } from "node:fs/promises";
import type { ControllerOptions } from "../../controller/environment.ts";
import { messageOf } from "../../kube/errors.ts";

/** Where to send queries. The token file is read for each query, so that the token can be rotated. */
type Prometheus = NonNullable<ControllerOptions["prometheus"]>;

export type Answer = { holds: boolean } | { error: string; isQueryWrong: boolean };

export const queryIntervalMs = 5_000;
const maxResponseLength = 1024 * 1024;

async function readBounded(response: Response): Promise<string> {
  let text = "";
  for await (const chunk of response.body?.pipeThrough(new TextDecoderStream()) ?? []) {
    text += chunk;
    if (text.length > maxResponseLength) break;
  }
  return text;
}

/**
 * Reduces a response from Prometheus to whether the query holds. No label or value is passed on, since those
 * who can read an object may have no right to see them.
 */
function parseResponse(status: number, text: string): Answer {
  if (
    text.length > maxResponseLength &&
    /^\{"status":"success","data":\{"resultType":"vector","result":\[\{/.test(text)
  )
    return { holds: true };
  const { data, error, errorType } = (
    text.startsWith("{") && text.length <= maxResponseLength ? JSON.parse(text) : {}
  ) as {
    data?: { resultType?: string; result?: unknown[] };
    error?: string;
    errorType?: string;
  };
  if (errorType === "bad_data") return { error: String(error).slice(0, 300), isQueryWrong: true };
  if (status !== 200 || !data?.result)
    return { error: `Prometheus answered ${status}, with no result`, isQueryWrong: false };
  if (data.resultType === "vector") return { holds: data.result.length > 0 };
  if (data.resultType === "scalar") return { holds: !["0", "-0", "NaN"].includes(String(data.result[1])) };
  return { error: `it gives a ${data.resultType}, not an instant vector or a scalar`, isQueryWrong: true };
}

async function sendQuery({ url, tokenFile }: Prometheus, query: string): Promise<Answer> {
  try {
    const response = await fetch(`${url.replace(/\/$/, "")}/api/v1/query`, {
      method: "POST",
      headers: tokenFile ? { Authorization: `Bearer ${(await readFile(tokenFile, "utf8")).trim()}` } : {},
      body: new URLSearchParams({ query, limit: "1" }),
      redirect: "error",
      signal: AbortSignal.timeout(30_000),
    });
    return parseResponse(response.status, await readBounded(response));
  } catch (error) {
    return {
      error: `Prometheus does not answer: ${messageOf((error as Error).cause ?? error)}`,
      isQueryWrong: false,
    };
  }
}

/** Polls one PromQL query in the background, so that a slow Prometheus blocks no worker. */
export class QueryPoller {
  #last?: { answer: Answer; askedAt: number; answeredAt: number };
  #isQuerying = false;

  constructor(
    private readonly prometheus: Prometheus,
    private readonly query: string,
    private readonly onAnswer: () => void,
  ) {}

  /**
   * Returns the last answer. It is fresh if it is recent and was requested at or after `askedSince`. If it is
   * not, a new query is sent.
   */
  read(now: () => number, askedSince = 0): { answer?: Answer; isFresh: boolean } {
    const last = this.#last;
    const isFresh = !!last && last.askedAt >= askedSince && now() - last.answeredAt < queryIntervalMs;
    if (!isFresh && !this.#isQuerying) void this.#refresh(now);
    return { answer: last?.answer, isFresh };
  }

  async #refresh(now: () => number): Promise<void> {
    this.#isQuerying = true;
    const askedAt = now();
    this.#last = { askedAt, answer: await sendQuery(this.prometheus, this.query), answeredAt: now() };
    this.#isQuerying = false;
    this.onAnswer();
  }
}
