import { ApiError } from "../kube/errors.ts";
import type { KubeObject } from "../kube/objects.ts";
import type { Dependency } from "./dependency-watch.ts";

export type BlockedReason = "InvalidSpec" | "OperatorOutdated" | "NameConflict" | "CreateRefused";

/** An object's work cannot start, for a reason that belongs in its status. Only `InvalidSpec` is final. */
export class BlockedError extends Error {
  constructor(
    readonly reason: BlockedReason,
    message: string,
    /**
     * For a `NameConflict`, the object that already has the name. `dependency` is set if the operator may
     * watch that object.
     */
    readonly conflict?: { holder: KubeObject; dependency?: Dependency },
  ) {
    super(message);
  }

  get isFinal(): boolean {
    return this.reason === "InvalidSpec";
  }
}

/** Whether the API server refused a request for a reason that the user should see. A conflict is not such a reason. */
export function isRefusal(error: unknown): error is ApiError {
  return error instanceof ApiError && error.status !== 409;
}

export function describeRefusal({ message }: ApiError): string {
  return `the API server refuses a request, which is tried again: ${message.slice(0, 1000)}`;
}
