/** Byte strings in Node. The agent's build takes `agent/system/text.ts` in place of this: see `imports` in package.json. */

export function bytesOf(text: string): Uint8Array {
  return new Uint8Array(Buffer.from(text, "latin1"));
}

export function textOf(bytes: Uint8Array): string {
  return Buffer.from(bytes).toString("latin1");
}
