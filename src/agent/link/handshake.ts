import { bytesOf, joinBytes } from "../../protocol/bytes.ts";
import { bodyOf, encodeFrame, type Message, ProtocolError } from "../../protocol/frames.ts";
import { randomBytes } from "../system/files.ts";
import { host } from "../system/host.ts";
import type { Cipher, Connection } from "../system/stream.ts";

/**
 * Encrypts a connection under the job's key, as TLS 1.3 does with a key that is shared in advance. Each end sends a
 * random number in the clear. HKDF derives a key for each direction from the job's key and both numbers, and every
 * later frame is sealed with ChaCha20-Poly1305, under its serial number. So the first frame that opens proves that its
 * sender has the job's key, and no frame can be replayed, reflected, dropped or reordered.
 */

export type End = "worker" | "lead";

const randomSize = 32;
const tagSize = 16;

/** The most that a peer can make this pod hold before it has proved the key. */
const largestFirstFrame = 8192;

function cipherOf(sendingKey: Uint8Array, receivingKey: Uint8Array): Cipher {
  let [sent, received] = [0, 0];
  return {
    encode(message) {
      const frame = encodeFrame(message, tagSize);
      host.seal(sendingKey, sent++, bodyOf(frame));
      return frame;
    },
    decode(body) {
      if (!host.unseal(receivingKey, received++, body)) throw new ProtocolError("a frame has the wrong key");
      return body.subarray(0, -tagSize);
    },
  };
}

/** Sets the connection's cipher. Its frames stay small until the caller, having received one, raises their limit. */
export async function encrypt(
  connection: Connection<Message, Message>,
  jobKey: Uint8Array,
  end: End,
): Promise<void> {
  connection.splitter.limit = largestFirstFrame;
  const own = randomBytes(randomSize);
  connection.send({ type: "random", bytes: own });
  const theirs = (await connection.receive())?.bytes;
  if (theirs?.length !== randomSize) return connection.close();
  const salt = joinBytes(end === "worker" ? [own, theirs] : [theirs, own]);
  const keyOf = (sender: End): Uint8Array =>
    host.deriveKey(jobKey, salt, bytesOf(`muster link 1, from the ${sender}`));
  connection.cipher = cipherOf(keyOf(end), keyOf(end === "worker" ? "lead" : "worker"));
}
