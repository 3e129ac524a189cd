import { batch } from "./batch/index.ts";
import { call } from "./call/index.ts";
import type { Kind } from "./kind.ts";
import { miniCluster } from "./minicluster/index.ts";
import { service } from "./service/index.ts";

/** Every kind that Muster serves. The commands, CRDs, roles, chart and reference are all made from this list. */
export const kinds: Kind[] = [miniCluster, call, service, batch];

export const checkers = kinds.map(({ checker }) => checker);
