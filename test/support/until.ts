import { setTimeout } from "node:timers/promises";

/** Polls until `read` gives something truthy, and resolves with that. */
export async function until(read, seconds = 120) {
  for (const deadline = Date.now() + seconds * 1000; Date.now() < deadline; await setTimeout(200)) {
    const value = await read();
    if (value) return value;
  }
  throw new Error(`still false after ${seconds} s: ${read}`);
}
