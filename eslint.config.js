import { readdirSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import ts from "typescript-eslint";

/** Imports point one way, down this list. */
const layers = [
  "cli",
  "sandbox",
  "install",
  "kinds",
  "runs",
  "frisbee",
  "manifests",
  "terminal",
  "schema",
  "controller",
  "kube",
];

const runtimes = "src/minicluster/runtimes";

const foldersIn = (path) =>
  readdirSync(path, { withFileTypes: true }).flatMap((entry) => (entry.isDirectory() ? [entry.name] : []));

/** Patterns for the paths of some files, and for the paths that those files may not import. */
const zones = [
  ...layers.slice(1).map((layer, index) => ({
    target: `src/${layer}/`,
    barred: layers.slice(0, index + 1).map((above) => `src/${above}/`),
  })),
  // A kind may import the `api` folder of another kind, and nothing else of it.
  ...foldersIn("src/kinds").map((kind) => ({
    target: `src/kinds/${kind}/`,
    barred: foldersIn("src/kinds").flatMap((other) =>
      other === kind ? [] : [`src/kinds/${other}/(?!api/)`],
    ),
  })),
  // Only the list of runtimes imports from a runtime's folder.
  ...foldersIn(runtimes).map((runtime) => ({
    target: `src/(?!kinds/minicluster/runtimes/(index\\.ts|${runtime}/))`,
    barred: [`${runtimes}/${runtime}/`],
  })),
];

/** Unlike `no-restricted-imports`, this rule goes by the file that an import resolves to, and not by its text. */
const layering = {
  create(context) {
    const file = relative(import.meta.dirname, context.filename);
    const barred = zones.filter(({ target }) => file.match(`^${target}`)).flatMap((zone) => zone.barred);
    const check = ({ source }) => {
      if (!source?.value?.startsWith(".")) return;
      const imported = join(dirname(file), source.value);
      if (barred.some((folder) => imported.match(`^${folder}`)))
        context.report({
          node: source,
          message: `${imported} may not be imported from here; see docs/architecture.md`,
        });
    };
    return { ImportDeclaration: check, ImportExpression: check, ExportNamedDeclaration: check };
  },
};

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
      // An import that is not marked as a type is loaded when the program starts.
      "@typescript-eslint/consistent-type-imports": [
        "error",
        { fixStyle: "inline-type-imports", disallowTypeAnnotations: false },
      ],
      "@typescript-eslint/no-import-type-side-effects": "error",
      "@typescript-eslint/explicit-module-boundary-types": "error",
      "@typescript-eslint/switch-exhaustiveness-check": [
        "error",
        { considerDefaultExhaustiveForUnions: true },
      ],
    },
  },
  {
    files: ["src/**/*.ts"],
    ignores: ["**/*.test.ts"],
    plugins: { muster: { rules: { layering } } },
    rules: { "muster/layering": "error" },
  },
);
