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
const noBytes = new Uint8Array();

/** The longest header is a pod's whole environment, which Linux limits to 2 MiB by default. JSON may double that. */
export const largestFrame = 8 * 2 ** 20;

function lengthAt(bytes: Uint8Array): number {
  return ((bytes[0]! << 24) | (bytes[1]! << 16) | (bytes[2]! << 8) | bytes[3]!) >>> 0;
}

export function bodyOf(frame: Uint8Array): Uint8Array {
  return frame.subarray(lengthSize);
}

/** A character that is no byte is escaped. Cut down to its low byte, it could become a quote that ends its string. */
function headerOf(fields: object): Uint8Array {
  const escape = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return bytesOf(JSON.stringify(fields).replace(/[\u0100-\uffff]/g, escape));
}

/** Makes a message's frame. `spare` bytes are left at the end of its body, for a cipher's tag. */
export function encodeFrame({ bytes, ...fields }: Message, spare = 0): Uint8Array {
  const header = headerOf(fields);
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
  /** The bytes that have come and have not been looked at. */
  #unread: Uint8Array = noBytes;
  /** A body of which only a part has come. It is one buffer, so that a peer who sends single bytes costs no more memory. */
  #partial: { body: Uint8Array; size: number } | undefined;

  /** A frame that is longer than `limit` is refused as soon as its length has come. */
  constructor(public limit = largestFrame) {}

  add(bytes: Uint8Array): void {
    this.#unread = this.#unread.length > 0 ? joinBytes([this.#unread, bytes]) : bytes;
  }

  /** The body of the next frame, if all of it has come. */
  next(): Uint8Array | undefined {
    if (!this.#partial) {
      if (this.#unread.length < lengthSize) return undefined;
      const length = lengthAt(this.#unread);
      if (length > this.limit) throw new ProtocolError("a frame is too long");
      this.#take(lengthSize);
      if (length <= this.#unread.length) return this.#take(length);
      this.#partial = { body: new Uint8Array(length), size: 0 };
    }
    const { body, size } = this.#partial;
    const piece = this.#take(body.length - size);
    body.set(piece, size);
    this.#partial.size += piece.length;
    if (this.#partial.size < body.length) return undefined;
    this.#partial = undefined;
    return body;
  }

  /** An empty view would keep its whole buffer alive for as long as the connection is idle. */
  #take(size: number): Uint8Array {
    const unread = this.#unread;
    this.#unread = size < unread.length ? unread.subarray(size) : noBytes;
    return unread.subarray(0, size);
  }
}
