import { keyOf } from "../kube/objects.ts";
import { awaitAll } from "./await-all.ts";
import { BlockedError } from "./blocked.ts";
import { releaseChild, removeFinalizer } from "./children.ts";
import { outdatedCondition, setConditions } from "./conditions.ts";
import { DependencyWatch } from "./dependency-watch.ts";
import type { Environment } from "./environment.ts";
import { type NewEvent, recordEvent } from "./events.ts";
import { withHealth } from "./health.ts";
import { recordFinalizer } from "./ownership.ts";
import {
  earliest,
  type Managed,
  type Pass,
  type Reconciler,
  type Result,
  type StatusOf,
} from "./reconciler.ts";
import type { ParsedSpec } from "./spec.ts";
import { writeStatus } from "./status.ts";

/** What the loop remembers about one object that has not finished. */
interface Tracked {
  uid?: string;
  state: unknown;
  parsed?: { generation?: number; spec: ParsedSpec<unknown> };
  passedAt: number;
  writtenAt: number;
}

type AnyPass = Pass<Managed, unknown, unknown>;
type AnyResult = Result<Managed>;
type AnyStatus = StatusOf<Managed>;

/** Minor changes of status are merged for this long, so that a thousand pods do not cost a thousand writes. */
const statusIntervalMs = 1_000;
const routineIntervalMs = 5_000;
/**
 * The least `minIntervalMs` that also spaces out the clean-up passes of a finished object. A shorter one is not worth
 * remembering.
 */
const expensiveIntervalMs = 50;
const defaultRetryDelayMs = 10_000;

/**
 * The steps that every pass has in common, whatever the kind. The loop chooses which part of the reconciler
 * to call. Only the loop writes the object's status, records its Events, removes finalizers and deletes the
 * object when its time to live is over.
 */
export class Loop {
  readonly #tracked = new Map<string, Tracked>();
  /** When each finished object whose passes are expensive may next be cleaned up. */
  readonly #cleanUpTimes = new Map<string, number>();
  readonly #dependencies: DependencyWatch;

  constructor(
    private readonly environment: Environment,
    private readonly reconciler: Reconciler,
    enqueue: (key: string) => void,
  ) {
    this.#dependencies = new DependencyWatch(environment.client, enqueue);
  }

  /** Runs one pass. Resolves with the delay after which the object needs another, if it does. */
  readonly pass = async (key: string): Promise<number | undefined> => {
    const { dependencies = [], requeueAt } = await this.#dispatch(key);
    await this.#releaseChildren(key);
    this.#dependencies.set(key, dependencies);
    return requeueAt === undefined ? undefined : requeueAt - this.environment.now();
  };

  /** Whether an object that has not finished has a spec that no pass has read yet. Its user is waiting for an answer. */
  isNewOrEdited(key: string): boolean {
    const object = this.reconciler.objects.get(key);
    if (!object || this.reconciler.isFinished(object)) return false;
    const { uid, parsed } = this.#tracked.get(key) ?? {};
    return uid !== object.metadata.uid || parsed?.generation !== object.metadata.generation;
  }

  /** Drops all that is held for an object that another process now handles. */
  release(key: string): void {
    this.#forget(key, "taken");
    this.#cleanUpTimes.delete(key);
    this.#dependencies.set(key, []);
  }

  async close(): Promise<void> {
    this.#dependencies.close();
    await this.reconciler.close?.();
  }

  async #dispatch(key: string): Promise<AnyResult> {
    const { reconciler } = this;
    const object = reconciler.objects.get(key);
    if (object && !object.metadata.deletionTimestamp && !reconciler.isFinished(object))
      return reconciler.isIgnored?.(object) ? {} : this.#reconcile(object);
    this.#forget(key, "ended");
    if (object && !object.metadata.deletionTimestamp) return this.#cleanUp(object);
    this.#cleanUpTimes.delete(key);
    if (object && reconciler.upstreamFinalizer)
      await removeFinalizer(
        this.environment.client,
        reconciler.objects,
        object,
        reconciler.upstreamFinalizer,
      );
    return {};
  }

  async #reconcile(object: Managed): Promise<AnyResult> {
    const { reconciler } = this;
    const { now } = this.environment;
    const tracked = this.#track(object);
    const allowedAt = tracked.passedAt + (reconciler.minIntervalMs?.(object) ?? 0);
    if (now() < allowedAt) return { requeueAt: allowedAt };
    tracked.passedAt = now();

    const pass = { object, state: tracked.state, spec: this.#specOf(object, tracked) };
    const result = await reconciler.reconcile(pass).catch((error: unknown) => this.#whenBlocked(pass, error));
    const status = result.status && this.#withCommonFields(pass, result.status);
    const isRoutine = status && object.status && reconciler.isRoutine?.(object.status, status);
    const writableAt = tracked.writtenAt + (isRoutine ? routineIntervalMs : statusIntervalMs);
    const isDeferred = status && now() < writableAt && this.#isMinorChange(object, status);
    if (await this.#publish(object, { ...result, status: isDeferred ? undefined : status }))
      tracked.writtenAt = now();
    if (result.error) throw result.error as Error;

    // `muster run` stops its controller as soon as the work has ended, so cleaning up cannot wait for another pass.
    const latest = reconciler.objects.get(keyOf(object));
    if (latest && reconciler.isFinished(latest)) return this.#dispatch(keyOf(object));
    return { ...result, requeueAt: earliest(result.requeueAt, isDeferred ? writableAt : undefined) };
  }

  async #whenBlocked(pass: AnyPass, error: unknown): Promise<AnyResult> {
    if (!(error instanceof BlockedError)) throw error;
    const result = await this.reconciler.whenBlocked(pass, error);
    // A problem with the spec is not retried, since only an edit or a newer operator can solve it.
    if (error.isFinal || error.reason === "OperatorOutdated") return result;
    if (error.conflict?.dependency) return { ...result, dependencies: [error.conflict.dependency] };
    const delayMs = this.reconciler.retryDelayMs?.(pass.object) ?? defaultRetryDelayMs;
    return { ...result, requeueAt: earliest(result.requeueAt, this.environment.now() + delayMs) };
  }

  async #cleanUp(object: Managed): Promise<AnyResult> {
    const { reconciler } = this;
    const [key, now] = [keyOf(object), this.environment.now()];
    const allowedAt = this.#cleanUpTimes.get(key) ?? 0;
    if (now < allowedAt) return { requeueAt: allowedAt };
    const intervalMs = reconciler.minIntervalMs?.(object) ?? 0;
    if (intervalMs >= expensiveIntervalMs) this.#cleanUpTimes.set(key, now + intervalMs);
    else this.#cleanUpTimes.delete(key);

    const cleaned = (await reconciler.cleanUp?.(object)) ?? {};
    await this.#publish(object, cleaned);
    const expiresAt = earliest(await reconciler.expiresAt?.(object));
    if (expiresAt === undefined || this.environment.now() < expiresAt)
      return { requeueAt: earliest(expiresAt, cleaned.requeueAt) };
    // The object may just have been resumed, or given more time. Any such change starts another pass.
    await this.environment.client.deleteUnchanged(reconciler.objects.kind, object);
    return {};
  }

  /**
   * Writes a result's status, runs its `afterWrite`, and records its Events. Resolves with whether status was
   * written.
   */
  async #publish(object: Managed, { status, afterWrite }: AnyResult): Promise<boolean> {
    const { environment, reconciler } = this;
    const isWritten = !!status && (await writeStatus(environment.client, reconciler.objects, object, status));
    try {
      await afterWrite?.();
    } finally {
      const events = isWritten
        ? [...outdatedEvents(object, status), ...reconciler.events(object, status)]
        : [];
      await Promise.all(
        events.map((event) => recordEvent(environment, reconciler.objects.kind, object, event)),
      );
    }
    return isWritten;
  }

  #withCommonFields({ object, spec }: AnyPass, status: AnyStatus): AnyStatus {
    const outdated =
      spec.state === "newer"
        ? [
            {
              type: outdatedCondition,
              status: "True",
              reason: "UnknownField",
              message: spec.message,
            } as const,
          ]
        : [];
    const now = this.environment.now();
    const conditions = setConditions(status.conditions, outdated, now, [outdatedCondition]);
    const isUp = spec.state === "valid" && !!this.reconciler.isUp?.({ ...object, status });
    return {
      ...status,
      observedGeneration: object.metadata.generation,
      conditions: withHealth({ ...status, conditions }, object.status?.conditions, isUp, now),
    };
  }

  #isMinorChange({ status: previous = {} }: Managed, next: AnyStatus): boolean {
    const isSame = (field: string): boolean => Reflect.get(previous, field) === Reflect.get(next, field);
    return this.reconciler.milestones?.every(isSame) ?? false;
  }

  async #releaseChildren(key: string): Promise<void> {
    const { objects, runOnce } = this.reconciler;
    if (!runOnce) return;
    const owner = objects.get(key);
    for (const cache of runOnce.children) {
      const held = cache
        .ownedBy(key)
        .filter(({ metadata }) => metadata.finalizers?.includes(recordFinalizer));
      await awaitAll(
        held.map((child) => {
          const unrecordedBy = owner && !runOnce.isRecorded(owner, child) ? owner : undefined;
          return releaseChild(this.environment.client, cache, child, unrecordedBy);
        }),
      );
    }
  }

  #specOf({ metadata: { generation }, spec }: Managed, tracked: Tracked): ParsedSpec<unknown> {
    if (!tracked.parsed || tracked.parsed.generation !== generation)
      tracked.parsed = { generation, spec: this.reconciler.parseSpec(spec) };
    return tracked.parsed.spec;
  }

  /**
   * Returns what the loop remembers about an object. One that was deleted and created again under the same
   * name starts with a new state.
   */
  #track(object: Managed): Tracked {
    const key = keyOf(object);
    const known = this.#tracked.get(key);
    if (known && known.uid === object.metadata.uid) return known;
    this.#forget(key, "ended");
    const tracked = {
      uid: object.metadata.uid,
      state: this.reconciler.newState(),
      passedAt: 0,
      writtenAt: 0,
    };
    this.#tracked.set(key, tracked);
    return tracked;
  }

  #forget(key: string, cause: "ended" | "taken"): void {
    const known = this.#tracked.get(key);
    this.#tracked.delete(key);
    if (known) this.reconciler.onForget?.(known.uid, cause);
  }
}

function outdatedEvents({ status: previous }: Managed, next: AnyStatus): NewEvent[] {
  const [before, after] = [previous, next].map((status) =>
    status?.conditions?.find(({ type }) => type === outdatedCondition),
  );
  return after && !before ? [{ type: "Warning", reason: outdatedCondition, message: after.message }] : [];
}
