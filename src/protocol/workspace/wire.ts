import { bytesOf, textOf } from "../bytes.ts";
import type { CallName, WorkspaceError } from "./calls.ts";

/**
 * The messages of a connection to a workspace. The first is a greeting. A call and its answer are then each some `value`
 * messages, whose bytes together are JSON, and one message that ends them. Answers come in the order of the calls.
 */

export interface Greeting {
  type: "workspace";
  version: number;
}

/** `crc` is the CRC-32 of the bytes. It is set where no cipher checks them. */
export type WireMessage = { bytes?: Uint8Array; crc?: number } & (
  | { type: "value" }
  | { type: "call"; name: CallName }
  | { type: "answer" }
  | { type: "refusal"; kind: WorkspaceError["kind"]; message: string }
);

const valueBytes = 2 ** 20;

/** The messages that carry this JSON, which is a byte string. */
export function* valueMessages(json: string): Generator<WireMessage> {
  for (let at = 0; at < json.length; at += valueBytes)
    yield { type: "value", bytes: bytesOf(json.slice(at, at + valueBytes)) };
}

/** The next call or answer, with its value. It resolves with nothing if the connection ends first. */
export async function receiveWhole(
  receive: () => Promise<WireMessage | undefined>,
): Promise<{ message: WireMessage; value: unknown } | undefined> {
  const pieces: string[] = [];
  for (let message; (message = await receive()); ) {
    if (message.type !== "value") return { message, value: JSON.parse(pieces.join("") || "null") };
    pieces.push(textOf(message.bytes!));
  }
  return undefined;
}
