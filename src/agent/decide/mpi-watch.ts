/**
 * Follows the MPI calls of a step's tasks. A task that fails does not end the others of its step, but in an MPI world they
 * would wait for it for ever.
 */
export class MpiWatch {
  readonly #inWorld = new Set<number>();
  readonly #finalized = new Set<number>();
  /** The first task that ended without having called MPI_Finalize. */
  #deserter: { task: number; wasInWorld: boolean } | undefined;

  takeCall(task: number, call: "init" | "finalize"): void {
    const [joined, left] =
      call === "init" ? [this.#inWorld, this.#finalized] : [this.#finalized, this.#inWorld];
    joined.add(task);
    left.delete(task);
  }

  takeEnd(task: number): void {
    const wasInWorld = this.#inWorld.delete(task);
    if (!this.#finalized.has(task)) this.#deserter ??= { task, wasInWorld };
  }

  /** Says why some task will never leave its MPI call, if that is so. */
  get problem(): { task: number; how: string } | undefined {
    if (!this.#deserter || this.#inWorld.size === 0) return undefined;
    const { task, wasInWorld } = this.#deserter;
    const call = wasInWorld ? "MPI_Finalize" : "MPI_Init";
    return { task, how: `ended without calling ${call}, and the other tasks would wait for it` };
  }
}
