import { expect } from "vitest";
import { running } from "./script.ts";
import { flux } from "./specs.ts";
import { until } from "./until.ts";

/**
 * Runs work under Flux whose `pre` hook, and then whose wait for the download, each last until `outlast` resolves.
 * Status must be true throughout, and the work must run once.
 */
export async function runSlowSteps(site, { main, spec, outlast }) {
  const commands = { pre: "until [ -e /shared/go ]; do sleep 0.2; done" };
  const work = { ...running(site, "echo >>runs; echo 42 >/tmp/r"), workingDir: "/tmp", commands, ...main };
  // No workspace of this class comes up, so the results wait in the pods.
  const transfer = { download: ["r"], storage: { className: "missing" } };
  await site.create(flux(work, { size: 2, transfer, ...spec }));
  await site.reaches({ reason: "Joining" });
  await outlast();
  const waiting = await site.status();
  expect(waiting).toMatchObject({ phase: "Starting", reason: "Joining", ready: 0 });
  expect([waiting.attempts ?? 0, waiting.readyTime]).toEqual([0, undefined]);

  site.write("go");
  await until(async () => (await site.status()).message.includes("its results wait"));
  await outlast();
  expect((await site.atDesk("fetch", "c").done).code).toBe(0);
  expect(await site.ended()).toMatchObject({ phase: "Succeeded", attempts: 1 });
  expect(site.read("runs")).toBe("\n\n");
}
