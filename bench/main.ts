// The entry point of `npm run bench`. docs/performance.md describes what each benchmark measures.
import { writeFileSync } from "node:fs";
import type { Samples } from "./benchmark.ts";
import { chart } from "./chart.ts";
import { type Flags, parseFlags, usage } from "./flags.ts";
import { machine } from "./machine.ts";
import { killOperators } from "./operator-process.ts";
import { report } from "./report.ts";
import { takeDownSandbox } from "./sandbox.ts";

let flags: Flags;
try {
  flags = parseFlags(process.argv.slice(2));
} catch (error) {
  console.error(`${(error as Error).message}\n${usage}`);
  process.exit(2);
}
const { selected, jsonFile, chartFile, ...settings } = flags;
const samples: Samples = {};

/** The JSON file is rewritten after each sample, so that an interrupted run keeps what it has measured. */
function record(measure: string, subject: string, value: number): void {
  ((samples[measure] ??= {})[subject] ??= []).push(value);
  console.error(`${measure}, ${subject}: ${value.toFixed(2)}`);
  if (jsonFile) writeFileSync(jsonFile, JSON.stringify({ machine, samples }, null, 2));
}

process.on("exit", killOperators);
for (const signal of ["SIGINT", "SIGTERM"])
  process.once(signal, () => void takeDownSandbox().finally(() => process.exit(130)));

for (const { name, benchmark } of selected) {
  await benchmark({ ...settings, record }).catch((error: Error) => {
    console.error(`${name} failed: ${error.stack}`);
    killOperators();
    process.exitCode = 1;
  });
}
await takeDownSandbox();
console.log(report(samples));
if (chartFile) writeFileSync(chartFile, chart(samples));
process.exit();
