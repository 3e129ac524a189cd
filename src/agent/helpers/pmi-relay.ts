import { textOf } from "../../protocol/bytes.ts";
import { host } from "../system/host.ts";
import { sleep } from "../system/loop.ts";
import { Stream } from "../system/stream.ts";

/** How long Hydra is given to kill the watcher of a task that has failed without MPI_Finalize. */
const cleanupMs = 2000;

/**
 * Stands between a task and its connection to Hydra, which it is then to have as `taskEnd`. Hydra kills all the tasks as
 * soon as one asks it to abort, and may drop the line in which that one says so.
 */
export class PmiRelay {
  readonly taskEnd: number;
  readonly done: Promise<void>;
  readonly #launcher: Stream;
  #isInUse = false;

  constructor(descriptor: number, onAbort: (code: number) => void) {
    const [ownEnd, taskEnd] = host.socketPair();
    const task = new Stream(ownEnd);
    [this.taskEnd, this.#launcher] = [taskEnd, new Stream(descriptor)];
    void this.#launcher.copyTo(task).then(() => task.close());
    this.done = task.copyTo(this.#launcher, (bytes) => {
      const text = textOf(bytes);
      const code = /^cmd=abort .*?exitcode=(-?\d+)/m.exec(text)?.[1];
      if (code) onAbort(Number(code));
      this.#isInUse = !/cmd=(finalize|abort)\b/.test(text);
      return bytes;
    });
  }

  /**
   * When a task leaves without MPI_Finalize, Hydra kills the tasks in its pod. It stops those in other pods only if that
   * signal still finds the one that has left, and otherwise waits for them for ever. So the watcher stays to receive it.
   */
  async awaitCleanup(): Promise<void> {
    if (!this.#isInUse) return;
    this.#launcher.close();
    await sleep(cleanupMs);
  }
}
