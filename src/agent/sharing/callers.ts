import type { StepAnswer, StepRequest } from "../../protocol/control.ts";
import type { Message } from "../../protocol/frames.ts";
import type { Pod } from "../pod.ts";
import { exists } from "../system/files.ts";
import { every } from "../system/loop.ts";

/** What a runtime does when one of its processes begins a step, and when it ends that. False makes the process fail. */
export interface StepEdges {
  begin(step: string): Promise<boolean>;
  end(step: string): Promise<boolean>;
}

/** The processes of this pod that have begun a step, such as launchers. One that is killed cannot end it, so this does. */
export class StepCallers {
  readonly #steps = new Map<number, { step: string; begun: Promise<boolean> }>();

  constructor(
    pod: Pod,
    private readonly edges: StepEdges,
  ) {
    pod.control.serve<StepRequest, Message, StepAnswer>("step", async ({ edge, pid, step }, caller) => {
      const isSound = await (edge === "begin" ? this.#begin(pid, step ?? `process ${pid}`) : this.#end(pid));
      if (!isSound) caller.send({ type: "failed" });
    });
    every(1000, () => this.#endKilled());
  }

  /** Whether any of them is still running. */
  get hasAny(): boolean {
    this.#endKilled();
    return this.#steps.size > 0;
  }

  /** A process may ask twice, as when it has replaced its program. */
  #begin(pid: number, step: string): Promise<boolean> {
    if (!this.#steps.has(pid)) this.#steps.set(pid, { step, begun: this.edges.begin(step) });
    return this.#steps.get(pid)!.begun;
  }

  async #end(pid: number): Promise<boolean> {
    const known = this.#steps.get(pid);
    this.#steps.delete(pid);
    await known?.begun;
    return !known || this.edges.end(known.step);
  }

  #endKilled(): void {
    for (const pid of this.#steps.keys()) if (!exists(`/proc/${pid}`)) void this.#end(pid);
  }
}
