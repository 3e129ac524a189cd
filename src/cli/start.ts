#!/usr/bin/env node
// The `muster` program. It runs the bundle of main.ts.
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
import { compileBundle } from "./code-cache.ts";

const bundle = fileURLToPath(new URL("program.cjs", import.meta.url));
const run = compileBundle(bundle).runInThisContext() as (require: NodeJS.Require, filename: string) => void;
run(createRequire(bundle), bundle);
