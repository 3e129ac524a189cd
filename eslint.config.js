import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import ts from "typescript-eslint";

/** Imports point one way, down this list, and never sideways. */
const layers = [
  ["cli"],
  ["sandbox"],
  ["install"],
  ["minicluster", "call", "service", "batch"],
  ["api"],
  ["runtime"],
  ["kube"],
];

const layering = layers.slice(1).flatMap((folders, index) =>
  folders.map((folder) => {
    const barred = layers
      .slice(0, index + 2)
      .flat()
      .filter((other) => other !== folder);
    const regex = `^(\\.\\./)+(${barred.join("|")})/`;
    return {
      files: [`src/${folder}/**/*.ts`],
      ignores: ["**/*.test.ts"],
      rules: { "no-restricted-imports": ["error", { patterns: [{ regex }] }] },
    };
  }),
);

export default defineConfig(
  { ignores: ["dist"] },
  js.configs.recommended,
  ts.configs.recommended,
  {
    languageOptions: {
      globals: {
        process: "readonly",
        console: "readonly",
        performance: "readonly",
        AbortController: "readonly",
        AbortSignal: "readonly",
      },
    },
  },
  {
    files: ["{src,scripts,bench}/**/*.ts", "scripts/run.js"],
    ignores: ["**/*.test.ts"],
    extends: [ts.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      complexity: ["error", { max: 20, variant: "modified" }],
      "max-depth": ["error", 3],
      "max-lines": ["error", 300],
      "max-params": ["error", 4],
      "@typescript-eslint/explicit-module-boundary-types": "error",
      "@typescript-eslint/switch-exhaustiveness-check": [
        "error",
        { considerDefaultExhaustiveForUnions: true },
      ],
    },
  },
  layering,
);
