import { host } from "./host.ts";

/** The event loop: it waits for descriptors, timers and conditions whenever no promise has work left. */

export const epollIn = 1;
const epollOut = 4;

const epochAtBoot = Date.now() - host.now();

/** Milliseconds since the epoch, by a clock that does not jump if the node's is set. */
export function now(): number {
  return epochAtBoot + host.now();
}

/** Who waits to read from a descriptor, and who to write to it. */
interface Waiters {
  read?: () => void;
  write?: () => void;
}

interface Condition {
  holds: () => unknown;
  resolve: () => void;
}

const poller = host.poller();
const waiters = new Map<number, Waiters>();
const timers = new Set<{ at: number; call: () => void }>();
/** No timer is due before this time. */
let wakeAt = Infinity;
const conditions = new Set<Condition>();
let idleCalls: (() => void)[] = [];
const unhandledRejections = new Map<Promise<unknown>, unknown>();
let handleError = (error: unknown): void => {
  throw error;
};

/** Says what to do with an error that nothing has caught. By default the host prints it and exits. */
export function onUncaughtError(handler: (error: unknown) => void): void {
  handleError = handler;
}

function watch(descriptor: number, { read, write }: Waiters): void {
  const events = (read ? epollIn : 0) | (write ? epollOut : 0);
  if (events && !host.watch(poller, descriptor, events)) whenIdle(() => wake(descriptor, events));
}

/** An error or a hang-up wakes both the reader and the writer. */
function wake(descriptor: number, events: number): void {
  const waiting = waiters.get(descriptor);
  if (!waiting) return;
  if (events !== epollOut) {
    waiting.read?.();
    waiting.read = undefined;
  }
  if (events !== epollIn) {
    waiting.write?.();
    waiting.write = undefined;
  }
  watch(descriptor, waiting);
}

function ready(descriptor: number, use: keyof Waiters): Promise<void> {
  return new Promise((resolve) => {
    const waiting = waiters.get(descriptor) ?? {};
    waiting[use] = resolve;
    waiters.set(descriptor, waiting);
    watch(descriptor, waiting);
  });
}

/** Only one caller at a time may wait for a descriptor to be readable, and one for it to be writable. */
export function readable(descriptor: number): Promise<void> {
  return ready(descriptor, "read");
}

export function writable(descriptor: number): Promise<void> {
  return ready(descriptor, "write");
}

/** Closes a descriptor, and ends any wait for it. */
export function closeWatched(descriptor: number): void {
  if (waiters.has(descriptor)) host.watch(poller, descriptor, 0);
  wake(descriptor, epollIn | epollOut);
  waiters.delete(descriptor);
  host.close(descriptor);
}

/** Makes a call later. It returns a function that cancels the call. */
export function after(milliseconds: number, call: () => void): () => void {
  const timer = { at: now() + milliseconds, call };
  timers.add(timer);
  wakeAt = Math.min(wakeAt, timer.at);
  return () => void timers.delete(timer);
}

export function sleep(milliseconds: number): Promise<void> {
  return new Promise((resolve) => after(milliseconds, resolve));
}

/** Makes a call at each multiple of the period, so that calls with the same period wake the process only once. */
export function every(milliseconds: number, call: () => void): void {
  after(milliseconds - (now() % milliseconds), () => {
    every(milliseconds, call);
    call();
  });
}

/** Makes a call once the present work is done, and before the process sleeps. */
export function whenIdle(call: () => void): void {
  idleCalls.push(call);
}

/**
 * Waits for a condition on the agent's own state, and resolves with whether it held before the time was up. The
 * condition is tested whenever something has happened, so nothing needs to announce a change.
 */
export function until(holds: () => unknown, milliseconds = Infinity): Promise<boolean> {
  if (holds()) return Promise.resolve(true);
  return new Promise((resolve) => {
    const end = (hasHeld: boolean): void => {
      conditions.delete(condition);
      cancel?.();
      resolve(hasHeld);
    };
    const condition = { holds, resolve: () => end(true) };
    const cancel = milliseconds < Infinity ? after(milliseconds, () => end(false)) : undefined;
    conditions.add(condition);
  });
}

/** As `until`, for a condition outside the agent, which is tested at this interval. */
export async function poll(
  holds: () => unknown,
  interval: number,
  milliseconds = Infinity,
): Promise<boolean> {
  const deadline = now() + milliseconds;
  while (!(await holds())) {
    if (now() >= deadline) return false;
    await sleep(interval);
  }
  return true;
}

/** Runs what needs no waiting. It returns whether there was any such work, which may have made more. */
function runReadyWork(): boolean {
  const waiting = conditions.size;
  conditions.forEach(resolveIfMet);
  const calls = idleCalls;
  if (calls.length === 0) return conditions.size < waiting;
  idleCalls = [];
  for (const call of calls) call();
  return true;
}

function resolveIfMet(condition: Condition): void {
  if (condition.holds()) condition.resolve();
}

function runTimers(time: number): void {
  for (const timer of [...timers]) if (timer.at <= time && timers.delete(timer)) timer.call();
  wakeAt = Infinity;
  for (const { at } of timers) wakeAt = Math.min(wakeAt, at);
}

function turn(): void {
  if (unhandledRejections.size > 0) {
    const [promise, reason] = [...unhandledRejections][0]!;
    unhandledRejections.delete(promise);
    throw reason;
  }
  const timeout = runReadyWork() ? 0 : Math.min(2 ** 30, Math.max(0, Math.ceil(wakeAt - now())));
  for (const event of host.awaitEvents(poller, timeout)) wake(event[0], event[1]);
  if (now() >= wakeAt) runTimers(now());
}

host.onRejection = (promise, reason, isHandled): void => {
  if (isHandled) unhandledRejections.delete(promise);
  else unhandledRejections.set(promise, reason);
};

host.onIdle = (): void => {
  try {
    turn();
  } catch (error) {
    handleError(error);
  }
};
