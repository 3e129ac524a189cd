import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { archiveOf } from "../../src/minicluster/cli/files/archive.ts";
import { PodTransfer } from "../../src/minicluster/cli/files/pod-transfer.ts";
import { findUpload } from "../../src/transfer/pack.ts";
import { writeTree } from "./desk.ts";

/** A temporary folder that holds this tree. */
export function folderWith(tree = {}, parent = tmpdir()) {
  const folder = mkdtempSync(join(parent, "muster-files-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  return writeTree(folder, tree);
}

/** The CLI's end of the transfers with a pod of `local-pod.ts`. `toPod` and `fromPod` may change what passes. */
export class LocalTransfer extends PodTransfer {
  /** The processes that it has started in the pod. */
  commands = [];

  constructor(local, { toPod = (data) => data, fromPod = (data) => data } = {}) {
    const stop = new AbortController();
    super(undefined, { metadata: {} }, stop.signal);
    Object.assign(this, { local, toPod, fromPod });
    onTestFinished(() => stop.abort());
  }

  async exec(args, { stdin, onStdout, onStderr, signal }) {
    const child = this.local.exec(...args);
    this.commands.push(child);
    child.stdin.on("error", () => undefined);
    stdin.map(this.toPod).pipe(child.stdin);
    child.stdout.on("data", (data) => onStdout(this.fromPod(data)));
    child.stderr.on("data", onStderr);
    signal.addEventListener("abort", () => child.stdin.destroy());
    const [exitCode] = await once(child, "close");
    return exitCode === null
      ? { outcome: "unknown", message: "it was cut" }
      : { outcome: "exited", exitCode };
  }

  async mayBeRunning() {
    return this.local.child.exitCode === null && !this.local.child.signalCode;
  }

  /** Sends what is in a local folder, with a command such as `upload 0`. */
  async sendFolder(args, folder, options) {
    return this.send(args, archiveOf(await findUpload([`${folder}/.`], options)), () => ({ done: 0 }));
  }
}
