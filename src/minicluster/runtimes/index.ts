import { flux } from "./flux/index.ts";
import { mpich } from "./mpich/index.ts";
import { openmpi } from "./openmpi/index.ts";
import { plain } from "./plain/index.ts";
import { torch } from "./torch/index.ts";

/** Every runtime, by its value of `spec.runtime`. */
export const runtimes = { flux, mpich, openmpi, torch, plain };

export type RuntimeName = keyof typeof runtimes;

export const runtimeNames = Object.keys(runtimes) as [RuntimeName, ...RuntimeName[]];
