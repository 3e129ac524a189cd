import { until } from "../support/until.ts";

const leaseSeconds = 5;

/** Two copies of the operator, each started again when it ends, as a Deployment's would be. */
export class Operators {
  #copies = new Set();
  #isWanted = false;
  /** The logs of the copies that have exited. */
  #history = "";

  constructor(site) {
    this.site = site;
  }

  get log() {
    return this.#history + [...this.#copies].map(({ output }) => output.stderr).join("");
  }

  start() {
    this.#isWanted = true;
    while (this.#copies.size < 2) {
      const copy = this.site.spawnOperator("--lease-seconds", String(leaseSeconds));
      this.#copies.add(copy);
      void copy.done.then(({ stderr }) => {
        this.#history += stderr;
        this.#copies.delete(copy);
        if (this.#isWanted) this.start();
      });
    }
  }

  async stop() {
    this.#isWanted = false;
    for (const { child } of this.#copies) child.kill("SIGKILL");
    await until(() => this.#copies.size === 0);
  }

  /** Waits for a copy, other than `except`, that has started its controllers. */
  leader(except) {
    const acts = (copy) =>
      copy !== except && !copy.wasSignalled && copy.output.stderr.includes("controller started");
    return until(() => [...this.#copies].find(acts));
  }
}
