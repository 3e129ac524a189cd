import { parentPort, workerData } from "node:worker_threads";
import { compilePattern, isFound } from "../../../../frisbee/expressions/pattern.ts";

const { source, text, isCut } = workerData as { source: string; text: string; isCut: boolean };

parentPort?.postMessage(isFound(compilePattern(source), text, isCut));
