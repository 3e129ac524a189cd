import { existsSync, readdirSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import ts from "typescript-eslint";

/** Imports point down this list of the entries of `src`. An entry that is not listed is refused. */
const layers = [
  "index.ts",
  "cli/",
  "sandbox/",
  "install/",
  "kinds.ts",
  "frisbee/",
  "infinispan/",
  "minicluster/",
  "workspace/",
  "transfer/",
  "delivery/",
  "agent/",
  "protocol/",
  "repeat/",
  "kind.ts",
  "commands.ts",
  "report/",
  "manifests/",
  "terminal/",
  "schema/",
  "controller/",
  "kube/",
  "text-files.d.ts",
];

const families = ["frisbee", "infinispan", "minicluster"];

const foldersIn = (path) =>
  readdirSync(join(import.meta.dirname, "src", path), { withFileTypes: true }).flatMap((entry) =>
    entry.isDirectory() ? [entry.name] : [],
  );

const frisbeeKinds = foldersIn("frisbee").filter((folder) =>
  existsSync(join(import.meta.dirname, "src/frisbee", folder, "index.ts")),
);

const runtimes = foldersIn("minicluster/runtimes").filter((folder) => folder !== "launching");

/** Imports point down this list inside `src/frisbee`. Each entry is a pattern, and the last is for the loose files. */
const frisbeeLayers = [
  `(${frisbeeKinds.join("|")})/(?!api/)`,
  "group/(?!api/)",
  "lookup/",
  "scenario/api/",
  "cascade/api/",
  "cluster/api/",
  "group/api/",
  "template/api/",
  "chaos/api/",
  "call/api/",
  "service/api/",
  "jobs/",
  "schedule/",
  "triggers/",
  "expressions/",
  "[^/]+$",
];

/** The same inside `src/minicluster`. */
const miniClusterLayers = [
  "index.ts",
  "cli/",
  "checker.ts",
  "convert/",
  "controller/",
  "runtimes/",
  "plan/",
  "api/",
];

/** The files that run in the pods, on an engine that has neither Node's modules nor its globals. */
const inPods = "(agent/|protocol/(?!node-text)|minicluster/runtimes/(launching/|helpers|(\\w+/)?agent))";

/** The orders that imports must follow. `within` is the folder whose files the layers divide. */
const orders = [
  { within: "", layers },
  { within: "frisbee/", layers: frisbeeLayers },
  { within: "minicluster/", layers: miniClusterLayers },
];

/** Each ban has a pattern for some files, and one for what they may not import. Both match paths from `src`. */
const bans = [
  ...families.flatMap((family) => [
    {
      files: `(?!${family}/)(${families.join("|")})/`,
      barred: `${family}/(?!api/)`,
      rule: "a family may import only the api folder of a family below it",
    },
    {
      files: "(cli|sandbox|install)/",
      barred: `${family}/`,
      rule: "code that serves every kind imports the list of kinds, and no single kind",
    },
  ]),
  ...frisbeeKinds.map((kind) => ({
    files: `frisbee/(?!${kind}/)`,
    barred: `frisbee/${kind}/(?!api/)`,
    rule: "only the api folder of one of Frisbee's kinds may be imported by the others",
  })),
  ...runtimes.map((runtime) => ({
    files: `(?!minicluster/runtimes/((index|agent|helpers)\\.ts|${runtime}/))`,
    barred: `minicluster/runtimes/${runtime}/`,
    rule: "only the lists of runtimes import from a runtime's folder",
  })),
  { files: inPods, barred: `(?!${inPods})`, rule: "code that runs in the pods imports only its like" },
  { files: "agent/decide/", barred: "agent/(?!decide/)", rule: "the agent's decisions do no I/O" },
  {
    files: "agent/system/",
    barred: "agent/(?!system/)",
    rule: "the agent's system layer knows nothing of Muster",
  },
  {
    files: ".*/api/",
    barred: "kube/(client|discovery|exec|logs|transport|watch)\\.ts",
    rule: "an api folder does no I/O",
  },
];

const startsWith = (path, pattern) => new RegExp(`^(?:${pattern})`).test(path);

/** The position of a file among an order's layers, or -1. */
const layerOf = (path, { within, layers }) => layers.findIndex((layer) => startsWith(path, within + layer));

/** The rule that an import breaks, if it breaks one. */
function ruleBrokenBy(file, imported) {
  const ban = bans.find(({ files, barred }) => startsWith(file, files) && startsWith(imported, barred));
  const pointsUp = (order) =>
    layerOf(imported, order) >= 0 && layerOf(imported, order) < layerOf(file, order);
  return (
    ban?.rule ?? (orders.some(pointsUp) ? "imports point down the layers in eslint.config.js" : undefined)
  );
}

/**
 * Unlike `no-restricted-imports`, this rule goes by the file that an import resolves to, and not by its text. It counts
 * imports of types. The layers leave no room for a circle between folders, and Biome finds those between files.
 */
const layering = {
  create(context) {
    const file = relative(join(import.meta.dirname, "src"), context.filename);
    const check = ({ source }) => {
      // For a name in package.json's `imports`, each build takes a file of its own.
      if (!source?.value || source.value.startsWith("#")) return;
      const imported = source.value.startsWith(".")
        ? join(dirname(file), source.value)
        : `../${source.value}`;
      const rule = ruleBrokenBy(file, imported);
      if (rule)
        context.report({ node: source, message: `${source.value} may not be imported here: ${rule}` });
    };
    return {
      Program(node) {
        if (orders.some((order) => file.startsWith(order.within) && layerOf(file, order) < 0))
          context.report({ node, message: "this file is in no layer; add its folder to eslint.config.js" });
      },
      ImportDeclaration: check,
      ImportExpression: check,
      ExportNamedDeclaration: check,
      ExportAllDeclaration: check,
      TSImportType: check,
    };
  },
};

export default defineConfig(
  { ignores: ["dist", "build"] },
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
  {
    files: [["**/*.ts", (path) => startsWith(relative(join(import.meta.dirname, "src"), path), inPods)]],
    ignores: ["**/*.test.ts"],
    rules: {
      "no-restricted-globals": [
        "error",
        ..."process Buffer console setTimeout setInterval TextDecoder TextEncoder URL".split(" "),
      ],
    },
  },
);
