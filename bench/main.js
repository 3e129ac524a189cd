import { accessSync, constants, writeFileSync } from "node:fs";
import { cpus, totalmem } from "node:os";
import { dirname } from "node:path";
import { parseArgs } from "node:util";
import { chart } from "./chart.js";
import { killContenders, peer } from "./contenders.js";
import { call } from "./measures/call.js";
import { strangers, tenThousand, thousand } from "./measures/many.js";
import { cached, uncached } from "./measures/start.js";
import { validate } from "./measures/validate.js";
import { wide } from "./measures/wide.js";
import { report } from "./report.js";
import { takeDown } from "./rig.js";

const measures = { validate, uncached, cached, call, strangers, wide, thousand, "ten-thousand": tenThousand };

const usage = `Usage: npm run bench -- [--rounds 5] [--only ${Object.keys(measures)}]
  [--peer BINARY --peer-crd FILE [--peer-unlimited BINARY]] [--json FILE] [--chart FILE.svg]`;

/** A run is long, so a wrong path is found before it. */
function checkPaths(flags) {
  const { R_OK, W_OK, X_OK } = constants;
  const modes = { peer: X_OK, "peer-unlimited": X_OK, "peer-crd": R_OK, json: W_OK, chart: W_OK };
  for (const [name, mode] of Object.entries(modes))
    if (flags[name]) accessSync(mode === W_OK ? dirname(flags[name]) : flags[name], mode);
}

function readFlags() {
  const names = ["rounds", "only", "peer", "peer-crd", "peer-unlimited", "json", "chart"];
  const { values } = parseArgs({
    options: Object.fromEntries(names.map((name) => [name, { type: "string" }])),
  });
  const flags = {
    ...values,
    rounds: Number(values.rounds ?? 5),
    only: values.only?.split(",") ?? Object.keys(measures),
  };
  if (!Number.isInteger(flags.rounds) || flags.rounds < 1)
    throw new Error("--rounds must be a whole number, 1 or more");
  const unknown = flags.only.find((name) => !Object.hasOwn(measures, name));
  if (unknown !== undefined) throw new Error(`there is no measure named "${unknown}"`);
  if (!flags.peer !== !flags["peer-crd"] || (flags["peer-unlimited"] && !flags.peer))
    throw new Error("a peer needs --peer and --peer-crd");
  checkPaths(flags);
  return flags;
}

let flags;
try {
  flags = readFlags();
} catch (error) {
  console.error(`${error.message}\n${usage}`);
  process.exit(2);
}

const peers = [
  ["peer", flags.peer],
  ["peer unlimited", flags["peer-unlimited"]],
].flatMap(([name, program]) => (program ? peer(name, program, flags["peer-crd"]) : []));
const machine = {
  cpu: cpus()[0].model,
  cores: cpus().length,
  gibibytes: Math.round(totalmem() / 2 ** 30),
  node: process.version,
};
const samples = {};

function record(measure, contender, value) {
  ((samples[measure] ??= {})[contender] ??= []).push(value);
  console.error(`${measure}, ${contender}: ${value.toFixed(2)}`);
  if (flags.json) writeFileSync(flags.json, JSON.stringify({ machine, samples }, null, 2));
}

for (const signal of ["SIGINT", "SIGTERM"])
  process.once(signal, () => takeDown().finally(() => process.exit(130)));
for (const name of flags.only) {
  await measures[name]({ rounds: flags.rounds, peers, record }).catch((error) => {
    console.error(`${name} failed: ${error.stack}`);
    killContenders();
    process.exitCode = 1;
  });
}
await takeDown();
console.log(report(samples));
if (flags.chart) writeFileSync(flags.chart, chart(samples));
process.exit();
