import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { defineConfig } from "vitest/config";
import { BaseSequencer } from "vitest/node";

const textFiles = {
  name: "text-files",
  enforce: "pre",
  // Vite would take a file whose name ends in .css for a style sheet of its own, and empty it.
  resolveId: (id, importer) => (id.endsWith(".css") ? `${join(dirname(importer), id)}.txt` : undefined),
  load: (id) =>
    /\.(sh|c|lua|txt)$/.test(id)
      ? `export default ${JSON.stringify(readFileSync(id.replace(/\.css\.txt$/, ".css"), "utf8"))}`
      : undefined,
};

const onSandbox = (name, settings) => ({
  extends: true,
  test: {
    name,
    globalSetup: "test/support/global-setup.ts",
    isolate: false,
    maxConcurrency: 3,
    testTimeout: 180_000,
    hookTimeout: 120_000,
    ...settings,
  },
});

// A test mostly waits, so two cores can run many more than two at once. The setup file decides how many.
const sideBySide = (name, folder, groupOrder) =>
  onSandbox(name, {
    include: [`${folder}/*.test.ts`, `${folder}/runtimes/*.test.ts`],
    setupFiles: "test/support/pacing-setup.ts",
    maxWorkers: 3,
    maxConcurrency: 4,
    testTimeout: 300_000,
    sequence: { groupOrder },
  });

// The tests in a folder named `alone` change the whole cluster, so they run one file at a time, with no others.
const oneAtATime = (name, folder, groupOrder) =>
  onSandbox(name, {
    include: [`${folder}/alone/*.test.ts`],
    fileParallelism: false,
    sequence: { groupOrder },
  });

// Real programs, on a sandbox of three nodes that has their images.
const programs = (name, folder, groupOrder) =>
  onSandbox(name, {
    include: [`${folder}/*.test.ts`],
    maxWorkers: 3,
    maxConcurrency: 2,
    testTimeout: 300_000,
    sequence: { groupOrder },
  });

/** Starts the shared suite's files first. They are short to read but slow to run, and a late one would run alone. */
class SharedSuiteFirst extends BaseSequencer {
  async sort(files) {
    const isShared = ({ moduleId }) => /\/test\/(long\/)?runtimes\//.test(moduleId);
    return (await super.sort(files)).sort((a, b) => isShared(b) - isShared(a));
  }
}

export default defineConfig({
  plugins: [textFiles],
  test: {
    reporters: [
      "verbose",
      "./test/support/times-reporter.ts",
      "./test/support/totals-reporter.ts",
      "./test/support/failures-reporter.ts",
    ],
    sequence: { sequencer: SharedSuiteFirst },
    projects: [
      // These tests leave the CPU mostly idle, so they come first, while lint runs.
      oneAtATime("alone", "test", 1),
      {
        extends: true,
        test: {
          name: "unit",
          include: ["src/**/*.test.ts", "bench/*.test.ts", "test/{agent,kubeflow,slurm}/*.test.ts"],
          isolate: false,
          // These tests mostly wait for the agent's processes, and by default two cores would get only one worker.
          maxWorkers: 3,
          testTimeout: 30_000,
          sequence: { groupOrder: 2 },
        },
      },
      // The pages of `muster report`, in Chromium.
      {
        extends: true,
        test: {
          name: "browser",
          include: ["test/browser/*.test.ts"],
          testTimeout: 120_000,
          hookTimeout: 120_000,
          sequence: { groupOrder: 9 },
        },
      },
      // These tests start no pod, so their sandbox has no node.
      sideBySide("api", "test/api", 3),
      sideBySide("cluster", "test", 3),
      // Slow proofs, which `npm run test:long` runs and `npm test` does not.
      sideBySide("long", "test/long", 4),
      oneAtATime("long-alone", "test/long", 5),
      programs("programs", "test/long/programs", 7),
      // CI leaves these out, and so need not build their images.
      programs("programs-extra", "test/long/programs/extra", 8),
      // These tests stop and cut off the nodes of a sandbox that has four.
      onSandbox("nodes", {
        include: ["test/long/nodes/**/*.test.ts"],
        setupFiles: "test/support/nodes-setup.ts",
        fileParallelism: false,
        sequence: { groupOrder: 6 },
      }),
    ],
  },
});
