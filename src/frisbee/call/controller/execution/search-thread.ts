import { parentPort, workerData } from "node:worker_threads";
import { compilePattern, findGroups } from "../../../../schema/pattern.ts";

const { source, text, isCut } = workerData as { source: string; text: string; isCut: boolean };

parentPort?.postMessage(findGroups(compilePattern(source), text, isCut));
