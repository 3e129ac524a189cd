import { readFileSync } from "node:fs";
import { defineConfig } from "vitest/config";

const textFiles = {
  name: "text-files",
  load: (id) =>
    /\.(sh|c)$/.test(id) ? `export default ${JSON.stringify(readFileSync(id, "utf8"))}` : undefined,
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

export default defineConfig({
  plugins: [textFiles],
  test: {
    reporters: ["verbose", "./test/support/totals-reporter.ts"],
    projects: [
      {
        extends: true,
        test: {
          name: "unit",
          include: ["src/**/*.test.ts", "bench/*.test.ts"],
          isolate: false,
          testTimeout: 30_000,
        },
      },
      // A test mostly waits for the kubelet, so two cores can run more than two tests at once.
      onSandbox("cluster", {
        include: ["test/*.test.ts", "test/runtimes/*.test.ts"],
        maxWorkers: 2,
        sequence: { groupOrder: 1 },
      }),
      // These tests change the whole cluster, so they run one file at a time.
      onSandbox("alone", {
        include: ["test/alone/*.test.ts"],
        fileParallelism: false,
        sequence: { groupOrder: 2 },
      }),
      // Slow proofs, which `npm run test:long` runs and `npm test` does not.
      onSandbox("long", {
        include: ["test/long/*.test.ts"],
        fileParallelism: false,
        sequence: { groupOrder: 3 },
      }),
    ],
  },
});
