import { expect, it } from "vitest";
import { runPod } from "../support/local-pod.ts";

/** Runs the pod as a container's first process, and signals it while it is reading one of its files. */
const signalWhileReading = `file=scripts/$0; mv $file real; mkfifo $file
  unshare --map-root-user --pid --fork --mount-proc "$@" & exec 3>$file
  cp real restored; mv restored $file; kill -TERM $(</proc/$!/task/$!/children)
  cat real >&3; exec 3>&-; wait $!`;

// The kernel drops a signal for a container's first process unless that is ready for it, and the kubelet sends only one.
it.each([
  ["the shell that starts it", "helper.js"],
  ["its host", "agent.js"],
])("a pod that is told to stop while the agent is still in %s does not run the work", async (_, file) => {
  const prefix = ["bash", "-c", signalWhileReading, file];
  const { code, log, report } = await runPod({ args: ["echo", "ran"] }, { prefix });
  expect([code, log, report.attempts]).toEqual([75, expect.not.stringContaining("ran"), undefined]);
});
