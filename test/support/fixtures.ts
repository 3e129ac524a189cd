import { test as base } from "vitest";
import { BatchSite } from "./batch-site.ts";
import { FrisbeeSite } from "./frisbee-site.ts";
import { skipNote } from "./optional.ts";
import { Site, sandbox } from "./site.ts";
import { flux, images, mpich, view } from "./specs.ts";

const opening =
  (Kind) =>
  async ({ task }, use) => {
    const site = new Kind();
    await site.open();
    await use(site);
    const [error] = task.result?.errors ?? [];
    // As part of the error, it is printed at the end of the run, where a long log is read.
    if (error) error.message += `\n${await site.describe()}`;
    await site.close();
  };

export const test = base.extend({
  /** A namespace with no operator. */
  bare: opening(Site),
  /** A namespace with an operator. */
  site: async ({ bare }, use) => {
    await bare.startOperator();
    await use(bare);
  },
  /** The same two, for Calls and Services. */
  bareFrisbee: opening(FrisbeeSite),
  frisbee: async ({ bareFrisbee }, use) => {
    await bareFrisbee.startOperator();
    await use(bareFrisbee);
  },
  /** And for Batches. */
  bareBatch: opening(BatchSite),
  batch: async ({ bareBatch }, use) => {
    await bareBatch.startOperator();
    await use(bareBatch);
  },
});

/** Declares tests that are skipped without an image, or fail if MUSTER_TEST_REQUIRE names its software. */
function needing(image, software = "Flux") {
  if (sandbox.images.includes(image)) return test.concurrent;
  return (name) => base(name, ({ skip }) => skip(skipNote(software)));
}

export const clusterTest = test.concurrent;
export const fluxTest = needing(images.flux);
export const viewTest = needing(images.view);
export const infinispanTest = needing(images.infinispan, "Infinispan");

/** For a rule that holds under both runtimes: a name, a spec builder and the way to declare a test. */
export const runtimes = [
  ["MPICH", mpich, clusterTest],
  ["Flux", flux, fluxTest],
];

export const allWays = [...runtimes, ["Flux from a view", view, viewTest]];
