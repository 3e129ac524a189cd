import type { KubeObject } from "../kube/objects.ts";
import type { Resource } from "../kube/resources.ts";
import type { BlockedError } from "./blocked.ts";
import type { Cache, CacheOptions } from "./cache.ts";
import type { Condition } from "./conditions.ts";
import type { Dependency } from "./dependency-watch.ts";
import type { ControllerOptions, Environment } from "./environment.ts";
import type { NewEvent } from "./events.ts";
import type { ParsedSpec } from "./spec.ts";

/** A custom resource as the API server holds it. Its spec is not trusted until it has been parsed. */
export interface Managed extends KubeObject {
  spec?: unknown;
  status?: { phase?: string; observedGeneration?: number; conditions?: Condition[] };
}

export type StatusOf<T extends Managed> = NonNullable<T["status"]>;

/**
 * The result of one pass over one object. The pass is done if neither `requeueAt` nor `error` is set, and the
 * next one then runs only when something changes. A pass that throws is the same as one that gives `error` alone.
 */
export interface Result<T extends Managed> {
  /** The status to store. The loop writes it only if it differs, and then records its Events. */
  status?: StatusOf<T>;
  /** Work that is safe only once the `milestones` of that status are stored. */
  afterWrite?: () => Promise<void>;
  /** When to run again although nothing has changed, in milliseconds since the epoch. */
  requeueAt?: number;
  /** Objects that this one does not own, and whose change should start another pass. */
  dependencies?: Dependency[];
  /** A failure that the loop logs, and retries with back-off, after it has stored the status. */
  error?: unknown;
}

export type CleanedUp<T extends Managed> = Pick<Result<T>, "status" | "afterWrite" | "requeueAt">;

/** What the loop gives to a pass over an object that has not finished. */
export interface Pass<T, Spec, State> {
  object: T;
  spec: ParsedSpec<Spec>;
  /** What this process remembers about the object between passes. A restart loses it. */
  state: State;
}

/** The part of a controller that is particular to one kind. The loop in `loop.ts` does the rest. */
export interface Reconciler<T extends Managed = Managed, Spec = unknown, State = unknown> {
  /** The cache of the objects that this reconciler controls. */
  objects: Cache<T>;
  parseSpec(spec: unknown): ParsedSpec<Spec>;
  newState(): State;
  isFinished(object: T): boolean;
  /** Observes an object that has not finished, and acts on it. It must be safe to run twice. */
  reconcile(pass: Pass<T, Spec, State>): Promise<Result<T>>;
  /** Puts into status why `reconcile` threw a `BlockedError`. The loop arranges the next try. */
  whenBlocked(pass: Pass<T, Spec, State>, error: BlockedError): Result<T> | Promise<Result<T>>;
  /** The Events to record when `next` replaces the object's status. */
  events(object: T, next: StatusOf<T>): NewEvent[];

  /**
   * Whether an object that is meant to stay, such as a server, is up and healthy. Any other object counts as in
   * progress until it ends.
   */
  isUp?(object: T): boolean;
  /** Whether to skip an unfinished object, such as one that another operator started. */
  isIgnored?(object: T): boolean;
  /** Stops or removes what a finished object no longer needs. It runs on every change to such an object. */
  cleanUp?(object: T): Promise<CleanedUp<T> | void> | CleanedUp<T>;
  /**
   * When to delete a finished object, in milliseconds since the epoch. The object is kept if this returns
   * `undefined`.
   */
  expiresAt?(object: T): number | undefined | Promise<number | undefined>;
  /** Status fields whose change is written at once. If this is set, other changes are written once a second at most. */
  milestones?: readonly string[];
  /**
   * Whether a minor change is so usual that it can wait for several seconds, in which a later change often replaces it.
   */
  isRoutine?(previous: StatusOf<T>, next: StatusOf<T>): boolean;
  /** The shortest time between two passes over an object, for kinds whose passes are expensive. */
  minIntervalMs?(object: T): number;
  /**
   * How long to wait before a blocked object is tried again, if there is no dependency to watch. Ten seconds
   * if unset.
   */
  retryDelayMs?(object: T): number;
  /** A finalizer that the upstream operator adds. The loop removes it from an object that is being deleted. */
  upstreamFinalizer?: string;
  /** The children that are created with `recordFinalizer`. The loop removes it once status has recorded the child. */
  runOnce?: { children: Cache<KubeObject>[]; isRecorded(object: T, child: KubeObject): boolean };
  /** The key that decides which operator handles an object, if not its own. A run of a repeating Call uses its parent's. */
  leaseKey?(key: string): string;
  /** Called when the loop drops an object's state: it has finished or gone, or another process has taken it. */
  onForget?(uid: string | undefined, cause: "ended" | "taken"): void;
  /** Ends whatever passes have left running. It is called after the last pass. */
  close?(): Promise<void>;
}

/** What a kind builds its reconciler from. */
export interface Setup extends Environment {
  options: ControllerOptions;
  /** Asks for a pass over the object with this key, if it is one that this process serves. */
  enqueue: (key: string) => void;
  /** Whether more objects wait for a pass than there are workers. */
  isBusy: () => boolean;
  /** Makes a cache that is filled before the first pass, and whose changes start a pass over each object's owner. */
  watch: <T extends KubeObject>(
    resource: Resource<T>,
    options: Omit<CacheOptions<T>, "namespace" | "onChange">,
  ) => Cache<T>;
}

export type CreateReconciler = (setup: Setup) => Reconciler;

/** The earliest of the times that are set. */
export function earliest(...times: (number | undefined)[]): number | undefined {
  const first = Math.min(...times.map((time) => time ?? Infinity));
  return Number.isFinite(first) ? first : undefined;
}

/** The time for `expiresAt` under a time to live. It is unset if there is no time to live. */
export function afterTimeToLive(
  completionTime: string | undefined,
  seconds: number | undefined,
): number | undefined {
  return seconds === undefined ? undefined : (Date.parse(completionTime ?? "") || 0) + seconds * 1000;
}
