import { host } from "./host.ts";

/** Byte strings on the host. `protocol/bytes.ts` exports these in the agent's build. */
export const { bytesOf, textOf } = host;
