import { batch } from "./batch/index.ts";
import { call } from "./call/index.ts";
import { cascade } from "./cascade/index.ts";
import { chaos } from "./chaos/index.ts";
import { cluster } from "./cluster/index.ts";
import type { Kind } from "./kind.ts";
import { miniCluster } from "./minicluster/index.ts";
import { scenario } from "./scenario/index.ts";
import { service } from "./service/index.ts";
import { template } from "./template/index.ts";

/** Every kind that Muster serves. The commands, CRDs, roles, chart and reference are all made from this list. */
export const kinds: Kind[] = [miniCluster, call, service, batch, scenario, template, cluster, chaos, cascade];

export const checkers = kinds.map(({ checker }) => checker);
