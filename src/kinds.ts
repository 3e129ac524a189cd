import { call } from "./frisbee/call/index.ts";
import { cascade } from "./frisbee/cascade/index.ts";
import { chaos } from "./frisbee/chaos/index.ts";
import { cluster } from "./frisbee/cluster/index.ts";
import { scenario } from "./frisbee/scenario/index.ts";
import { service } from "./frisbee/service/index.ts";
import { template } from "./frisbee/template/index.ts";
import { batch } from "./infinispan/index.ts";
import type { Kind } from "./kind.ts";
import { miniCluster } from "./minicluster/index.ts";

/** Every kind that Muster serves. The commands, CRDs, roles, chart and reference are all made from this list. */
export const kinds: Kind[] = [miniCluster, call, service, batch, scenario, template, cluster, chaos, cascade];

export const checkers = kinds.map(({ checker }) => checker);

/** How `--matrix` makes a sweep. One kind offers this to the commands of the others. */
export const sweeper = kinds.flatMap(({ commands }) => commands?.sweeper ?? [])[0]!;
