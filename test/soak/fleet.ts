import { until } from "../support/until.ts";

const leaseSeconds = 5;

/** Two copies of the operator, each started again when it ends, as a Deployment's would be. */
export class Fleet {
  #copies = new Set();
  #isWanted = false;
  /** All that the copies that have ended wrote. */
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

  /** Waits for a copy that acts. */
  leader(except) {
    const acts = (copy) =>
      copy !== except && !copy.isDoomed && copy.output.stderr.includes("controller started");
    return until(() => [...this.#copies].find(acts));
  }
}
