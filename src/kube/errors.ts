/** The API server answered, and refused. */
export class ApiError extends Error {
  /** What was asked for, where that is known. */
  path = "";

  constructor(
    readonly status: number,
    readonly reason: string,
    message: string,
    readonly retryAfterMs?: number,
  ) {
    super(message);
  }

  /** Reads a `Status` body, or the plain text that a proxy on the way may send instead. */
  static fromResponse(status: number, body: string, retryAfter?: string): ApiError {
    let parsed: { reason?: string; message?: string } | null;
    try {
      parsed = JSON.parse(body) as typeof parsed;
    } catch {
      parsed = null;
    }
    const message = parsed?.message ?? (body.trim().slice(0, 300) || `HTTP ${status}`);
    return new ApiError(status, parsed?.reason ?? "", message, Number(retryAfter) * 1000 || undefined);
  }
}

/** No answer came, so a write may or may not have taken effect. */
export class ConnectionError extends Error {
  constructor(
    readonly server: string,
    cause: unknown,
  ) {
    super(`no answer from ${server}: ${messageOf(cause)}`, { cause });
  }
}

/** There is no cluster to talk to, or no way to prove who we are. */
export class CredentialsError extends Error {}

export function hasStatus(error: unknown, ...statuses: number[]): error is ApiError {
  return error instanceof ApiError && statuses.includes(error.status);
}

/** Whether the same request may well succeed later. */
export function isTransient(error: unknown): boolean {
  return error instanceof ConnectionError || hasStatus(error, 429, 500, 502, 503, 504);
}

/** A rejection handler that turns the given HTTP statuses into `undefined`. */
export function ignoring(...statuses: number[]): (error: unknown) => undefined {
  return (error) => {
    if (hasStatus(error, ...statuses)) return undefined;
    throw error;
  };
}

export function messageOf(error: unknown): string {
  if (error instanceof AggregateError && !error.message) return messageOf(error.errors[0]);
  return error instanceof Error ? error.message : String(error);
}
