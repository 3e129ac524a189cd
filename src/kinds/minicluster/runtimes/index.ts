import { flux } from "./flux/index.ts";
import { mpich } from "./mpich/index.ts";

/** Every runtime, by its value of `spec.runtime`. */
export const runtimes = { flux, mpich };

export type RuntimeName = keyof typeof runtimes;

export const runtimeNames = Object.keys(runtimes) as [RuntimeName, ...RuntimeName[]];
