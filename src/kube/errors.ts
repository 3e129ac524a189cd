/** The API server responded with an error status. */
export class ApiError extends Error {
  /** The path of the request, or empty if it is not known. */
  path = "";

  constructor(
    readonly status: number,
    readonly reason: string,
    message: string,
    readonly retryAfterMs?: number,
  ) {
    super(message);
  }

  /** Builds the error from a `Status` body, or from the plain text that a proxy may send instead. */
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

/** No response arrived, so a write may or may not have taken effect. */
export class ConnectionError extends Error {
  constructor(
    readonly server: string,
    cause: unknown,
  ) {
    super(`no answer from ${server}: ${messageOf(cause)}`, { cause });
  }
}

/** No cluster is configured, or its credentials cannot be loaded. */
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
