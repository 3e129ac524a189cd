import { host } from "./host.ts";

/** The event loop: it waits for descriptors, timers and conditions whenever no promise has work left. */

const epollIn = 1;
const epollOut = 4;

const epochAtBoot = Date.now() - host.now();

/** Milliseconds since the epoch, by a clock that does not jump if the node's is set. */
export function now(): number {
  return epochAtBoot + host.now();
}

/** Who waits to read from a descriptor, and who to write to it. */
const waiters = new Map<number, { [epollIn]?: () => void; [epollOut]?: () => void }>();
const timers = new Set<{ at: number; call: () => void }>();
const conditions = new Set<{ holds: () => unknown; resolve: () => void }>();
let idleCalls: (() => void)[] = [];
const unhandledRejections = new Map<Promise<unknown>, unknown>();
let handleError = (error: unknown): void => {
  throw error;
};

/** Says what to do with an error that nothing has caught. By default the host prints it and exits. */
export function onUncaughtError(handler: (error: unknown) => void): void {
  handleError = handler;
}

function watch(descriptor: number): void {
  const waiting = waiters.get(descriptor) ?? {};
  const events = (waiting[epollIn] ? epollIn : 0) | (waiting[epollOut] ? epollOut : 0);
  if (events && !host.watch(descriptor, events)) whenIdle(() => wake(descriptor, events));
}

/** An error or a hang-up wakes both the reader and the writer. */
function wake(descriptor: number, events: number): void {
  const waiting = waiters.get(descriptor);
  if (!waiting) return;
  for (const [event, other] of [
    [epollIn, epollOut],
    [epollOut, epollIn],
  ] as const) {
    if (events === other) continue;
    waiting[event]?.();
    waiting[event] = undefined;
  }
  watch(descriptor);
}

function ready(descriptor: number, event: typeof epollIn | typeof epollOut): Promise<void> {
  return new Promise((resolve) => {
    waiters.set(descriptor, { ...waiters.get(descriptor), [event]: resolve });
    watch(descriptor);
  });
}

/** Only one caller at a time may wait for a descriptor to be readable, and one for it to be writable. */
export function readable(descriptor: number): Promise<void> {
  return ready(descriptor, epollIn);
}

export function writable(descriptor: number): Promise<void> {
  return ready(descriptor, epollOut);
}

/** Closes a descriptor, and ends any wait for it. */
export function closeWatched(descriptor: number): void {
  if (waiters.has(descriptor)) host.watch(descriptor, 0);
  wake(descriptor, epollIn | epollOut);
  waiters.delete(descriptor);
  host.close(descriptor);
}

/** Makes a call later. It returns a function that cancels the call. */
export function after(milliseconds: number, call: () => void): () => void {
  const timer = { at: now() + milliseconds, call };
  timers.add(timer);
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
  const met = [...conditions].filter(({ holds }) => holds());
  for (const { resolve } of met) resolve();
  const calls = idleCalls;
  idleCalls = [];
  for (const call of calls) call();
  return met.length + calls.length > 0;
}

function turn(): void {
  for (const [promise, reason] of unhandledRejections) {
    unhandledRejections.delete(promise);
    throw reason;
  }
  let wakeAt = runReadyWork() ? 0 : Infinity;
  for (const { at } of timers) wakeAt = Math.min(wakeAt, at);
  const timeout = wakeAt === Infinity ? -1 : Math.min(2 ** 30, Math.max(0, Math.ceil(wakeAt - now())));
  for (const [descriptor, events] of host.awaitEvents(timeout)) wake(descriptor, events);
  const time = now();
  for (const timer of [...timers]) if (timer.at <= time && timers.delete(timer)) timer.call();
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
