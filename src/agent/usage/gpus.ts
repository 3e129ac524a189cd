import type { ProcessState } from "../../protocol/control.ts";
import type { GpuUse } from "../../protocol/usage.ts";
import { now, sleep } from "../system/loop.ts";
import { findProgram, runCommand } from "../system/processes.ts";

const query = ["nvidia-smi", "--query-gpu=utilization.gpu,memory.used", "--format=csv,noheader,nounits"];

/** Asks the image's `nvidia-smi` now and then how busy the pod's GPUs are. */
export class GpuWatch {
  use: GpuUse | undefined;
  #isStopped = false;
  /** The time that the samples stand for, and the sum of each one's time multiplied by its percentage. */
  #busy = { ms: 0, weighted: 0 };

  constructor(private readonly state: ProcessState) {
    if (findProgram(query[0]!, state)) void this.#watch();
  }

  stop(): void {
    this.#isStopped = true;
  }

  /** Each question starts a process, so a long run asks seldom. A pod that has no GPU asks once. */
  async #watch(): Promise<void> {
    const began = now();
    for (let pauseMs = 1000; ; pauseMs = Math.min(30_000, Math.max(1000, (now() - began) / 10))) {
      await sleep(pauseMs);
      if (this.#isStopped) return;
      const { code, stdout } = await runCommand(query, { ...this.state, folder: "/" }, 30);
      if (code === 0 && !this.#isStopped) this.#take(stdout, pauseMs);
      if (!this.use) return;
    }
  }

  /** A value that the GPU does not give is a word in brackets. */
  #take(output: string, ms: number): void {
    const rows = output.match(/^(\d+|\[.*\]), (\d+|\[.*\])$/gm)?.map((row) => row.split(", ").map(Number));
    if (!rows) return;
    const [percents = [], mebibytes = []] = [0, 1].map((column) =>
      rows.map((row) => row[column]!).filter((value) => value >= 0),
    );
    for (const percent of percents)
      this.#busy = { ms: this.#busy.ms + ms, weighted: this.#busy.weighted + ms * percent };
    const peak = Math.max(this.use?.peakMemoryBytes ?? -1, ...mebibytes.map((each) => each * 2 ** 20));
    this.use = {
      count: rows.length,
      percent: this.#busy.ms > 0 ? this.#busy.weighted / this.#busy.ms : undefined,
      peakMemoryBytes: peak < 0 ? undefined : peak,
    };
  }
}
