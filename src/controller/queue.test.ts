import { afterEach, beforeEach, expect, it, vi } from "vitest";
import { Queue } from "./queue.ts";

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

function started(handle, workers = 2, isUrgent = () => false) {
  const passes = [];
  const queue = new Queue({
    workers,
    isUrgent,
    onError: () => undefined,
    handle: async (key) => passes.push(key) && handle(key),
  });
  queue.start();
  return { queue, passes };
}

it("a key added while it waits is merged, and one added while it runs runs once more", async () => {
  const { queue, passes } = started(() => sleep(10));
  for (const key of "aaa") queue.add(key);
  await vi.advanceTimersByTimeAsync(5);
  for (const key of "aaa") queue.add(key);
  await vi.advanceTimersByTimeAsync(1);
  expect(passes).toEqual(["a"]);
  await vi.runAllTimersAsync();
  expect(passes).toEqual(["a", "a"]);
});

it("no more passes run at once than there are workers", async () => {
  const { queue, passes } = started(() => sleep(10));
  for (const key of "abc") queue.add(key);
  await vi.advanceTimersByTimeAsync(9);
  expect(passes).toEqual(["a", "b"]);
  await vi.advanceTimersByTimeAsync(1);
  expect(passes).toEqual(["a", "b", "c"]);
});

it("urgent keys go first, also one that became urgent while it waited or ran", async () => {
  const urgent = new Set(["d"]);
  const { queue, passes } = started(
    () => sleep(10),
    1,
    (key) => urgent.has(key),
  );
  queue.add("a");
  await vi.advanceTimersByTimeAsync(1);
  for (const key of "bcd") queue.add(key);
  for (const key of "ca") {
    urgent.add(key);
    queue.add(key);
  }
  expect(queue.depth).toBe(3);
  await vi.runAllTimersAsync();
  expect(passes.join("")).toBe("adcab");
});

it("a failing key backs off, and holds up no other", async () => {
  const { queue, passes } = started((key) => (key === "bad" ? Promise.reject(new Error()) : undefined), 1);
  queue.add("bad");
  await vi.advanceTimersByTimeAsync(60_000);
  expect([10, 11]).toContain(passes.length);
  queue.add("good");
  await vi.advanceTimersByTimeAsync(0);
  expect(passes.at(-1)).toBe("good");
});

it("a delay of a year does not fire at once, and a later pass cancels it", async () => {
  const delays = [365 * 86_400_000];
  const { queue, passes } = started(() => delays.shift());
  queue.add("a");
  await vi.advanceTimersByTimeAsync(86_400_000);
  expect(passes).toHaveLength(1);
  queue.add("a");
  await vi.runAllTimersAsync();
  expect(passes).toHaveLength(2);
});

it("stopping waits for the pass under way, and starts no other", async () => {
  let finished = 0;
  const { queue, passes } = started(() => sleep(10).then(() => void finished++), 1);
  for (const key of "ab") queue.add(key);
  await vi.advanceTimersByTimeAsync(1);
  const seenAtStop = queue.stop().then(() => finished);
  await vi.runAllTimersAsync();
  expect([await seenAtStop, passes]).toEqual([1, ["a"]]);
});
