import { bytesOf, joinBytes, textOf } from "./bytes.ts";

/**
 * Everything that the agent exchanges with another process travels in frames. A frame is a length and a body. The body
 * is the length of a header, that header as JSON, and then any bytes. Each length has four bytes, the highest first.
 */

export interface Message {
  type: string;
  bytes?: Uint8Array;
}

/** The peer has sent something that is no frame, or no message. */
export class ProtocolError extends Error {}

const lengthSize = 4;

/** The longest header is a pod's whole environment, which Linux limits to 2 MiB by default. JSON may double that. */
export const largestFrame = 8 * 2 ** 20;

function lengthAt(bytes: Uint8Array): number {
  return ((bytes[0]! << 24) | (bytes[1]! << 16) | (bytes[2]! << 8) | bytes[3]!) >>> 0;
}

export function bodyOf(frame: Uint8Array): Uint8Array {
  return frame.subarray(lengthSize);
}

/** Makes a message's frame. `spare` bytes are left at the end of its body, for a cipher's tag. */
export function encodeFrame({ bytes, ...fields }: Message, spare = 0): Uint8Array {
  const header = bytesOf(JSON.stringify(fields));
  const frame = new Uint8Array(2 * lengthSize + header.length + (bytes?.length ?? 0) + spare);
  const view = new DataView(frame.buffer);
  view.setUint32(0, frame.length - lengthSize);
  view.setUint32(lengthSize, header.length);
  frame.set(header, 2 * lengthSize);
  if (bytes) frame.set(bytes, 2 * lengthSize + header.length);
  return frame;
}

/** Makes the part of a message's frame that comes before its bytes, which then need not be copied. */
export function encodeHead<T extends Message>({ bytes, ...fields }: T): Uint8Array {
  const head = encodeFrame(fields);
  new DataView(head.buffer).setUint32(0, head.length - lengthSize + (bytes?.length ?? 0));
  return head;
}

/** Reads a frame's body. Only its form is checked: the caller says which messages its peer sends. */
export function decodeBody<T extends Message>(body: Uint8Array): T {
  const end = lengthSize + lengthAt(body);
  if (end > body.length) throw new ProtocolError("a frame is shorter than its header");
  let message: Partial<Message> | null;
  try {
    message = JSON.parse(textOf(body.subarray(lengthSize, end))) as Partial<Message> | null;
  } catch (cause) {
    throw new ProtocolError("a frame's header is not JSON", { cause });
  }
  if (typeof message?.type !== "string") throw new ProtocolError("a frame's header has no type");
  message.bytes = body.subarray(end);
  return message as T;
}

/** Finds the frames in a stream of bytes, wherever it was split. */
export class FrameSplitter {
  #pieces: Uint8Array[] = [];
  #size = 0;
  /** How many bytes it takes to go on: a length, or a whole frame. */
  #needed = lengthSize;

  /** A frame that is longer than `limit` is refused as soon as its length has come. */
  constructor(public limit = largestFrame) {}

  add(bytes: Uint8Array): void {
    this.#pieces.push(bytes);
    this.#size += bytes.length;
  }

  /** The body of the next frame, if all of it has come. */
  next(): Uint8Array | undefined {
    if (this.#size < this.#needed) return undefined;
    const bytes = joinBytes(this.#pieces);
    this.#pieces = [bytes];
    if (lengthAt(bytes) > this.limit) throw new ProtocolError("a frame is too long");
    const end = lengthSize + lengthAt(bytes);
    this.#needed = end;
    if (bytes.length < end) return undefined;
    this.#pieces = end < bytes.length ? [bytes.subarray(end)] : [];
    this.#size -= end;
    this.#needed = lengthSize;
    return bytes.subarray(lengthSize, end);
  }
}
