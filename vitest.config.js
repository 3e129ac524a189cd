import { readFileSync } from "node:fs";
import { defineConfig } from "vitest/config";

const textFiles = {
  name: "text-files",
  load: (id) =>
    /\.(sh|c)$/.test(id) ? `export default ${JSON.stringify(readFileSync(id, "utf8"))}` : undefined,
};

export default defineConfig({
  plugins: [textFiles],
  test: {
    reporters: ["verbose", "./test/support/totals-reporter.ts"],
    projects: [
      { extends: true, test: { name: "unit", include: ["src/**/*.test.ts"], testTimeout: 30_000 } },
      {
        extends: true,
        test: {
          name: "cluster",
          include: ["test/**/*.test.ts"],
          globalSetup: "test/support/global-setup.ts",
          fileParallelism: false,
          maxConcurrency: 3,
          testTimeout: 180_000,
          hookTimeout: 120_000,
          sequence: { groupOrder: 1 },
        },
      },
    ],
  },
});
