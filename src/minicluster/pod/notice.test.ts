import { execFile } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { parseNotice, readinessScript } from "./notice.ts";

/** A pod that has joined. `probe` runs its readiness probe once, and `notify` replaces its notice. */
function joinedPod() {
  const folder = mkdtempSync(join(tmpdir(), "muster-notice-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, "joined"), "");
  const probe = () =>
    new Promise((resolve) =>
      execFile("bash", ["--norc", "-c", readinessScript(folder)], (error, stdout) =>
        resolve({ hasPassed: !error, serial: parseNotice(stdout)?.serial }),
      ),
    );
  return {
    probe,
    notify: (serial) => writeFileSync(join(folder, "notice"), `serial=${serial} attempts=2\n`),
  };
}

it("a notice fails the probe once, and never twice in a row, which would make the pod unready", async () => {
  const { probe, notify } = joinedPod();
  const passed = { hasPassed: true };
  expect(await probe()).toEqual(passed);
  notify(1);
  expect(await probe()).toEqual({ hasPassed: false, serial: 1 });
  notify(2);
  expect([await probe(), await probe(), await probe(), await probe()]).toEqual([
    passed,
    { hasPassed: false, serial: 2 },
    passed,
    passed,
  ]);
});

it("notices are held back before the kubelet would drop their Events", async () => {
  const { probe, notify } = joinedPod();
  let sent = 0;
  for (let serial = 1; serial <= 30; serial++) {
    notify(serial);
    if (!(await probe()).hasPassed) sent++;
  }
  expect(sent).toBe(10);
});

it("a field that cannot be read is ignored, and another probe's failure is no notice", () => {
  expect(
    parseNotice(
      "Readiness probe failed: muster notice, not a failure: attempts=x endedTasks=1,3-5 quietSince=9 new=1",
    ),
  ).toEqual({ endedTasks: "1,3-5", quietSince: 9000 });
  expect(parseNotice("Readiness probe failed: attempts=3")).toBeUndefined();
});
