import type { Result, Setup } from "../../../controller/reconciler.ts";
import type { Phase } from "../../lifecycle.ts";
import type { ChaosStatus, StoredChaos } from "../api/chaos.ts";
import type { Fault } from "../api/fault.ts";

export interface ChaosPass extends Setup {
  chaos: StoredChaos;
  fault: Fault;
}

/** What a pass found out about a fault. `fields` go into the status. */
export interface Observed extends Pick<Result<StoredChaos>, "requeueAt" | "dependencies"> {
  phase: Phase;
  message: string;
  fields?: ChaosStatus;
}
