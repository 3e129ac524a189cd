import { generateKeyPairSync } from "node:crypto";
import type { Secret } from "../../../kube/objects.ts";
import { fluxOf } from "../../api/flux.ts";
import type { Plan } from "../../plan/plan.ts";
import { secretNameFor } from "../../plan/security.ts";

export const certificateKey = "curve.cert";

const z85Digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#";

/** Encodes a key in ZeroMQ's Z85 format, which has five digits of base 85 for each four bytes. */
export function z85(bytes: Buffer): string {
  let text = "";
  for (let offset = 0; offset < bytes.length; offset += 4) {
    const word = bytes.readUInt32BE(offset);
    for (let power = 4; power >= 0; power--) text += z85Digits[Math.floor(word / 85 ** power) % 85];
  }
  return text;
}

function newCertificate(name: string): string {
  // The keys are encoded as they are made. Exporting one as a JWK afterwards deadlocks Node if it collects garbage then.
  const { publicKey, privateKey } = generateKeyPairSync("x25519", {
    publicKeyEncoding: { type: "spki", format: "der" },
    privateKeyEncoding: { type: "pkcs8", format: "der" },
  });
  // Both encodings end with the key's 32 bytes.
  const key = (der: Buffer): string => z85(der.subarray(-32));
  return `metadata\n    name = "${name}"\ncurve\n    public-key = "${key(publicKey)}"\n    secret-key = "${key(privateKey)}"\n`;
}

export function certificateName(plan: Plan): string {
  return secretNameFor(plan, "curve");
}

/** The Secret with the brokers' CURVE certificate. Unless the spec gives a certificate, each call makes a new key. */
export function certificateSecret(plan: Plan): Secret {
  return {
    metadata: { name: certificateName(plan) },
    immutable: true,
    stringData: { [certificateKey]: fluxOf(plan.spec).curveCert || newCertificate(plan.name) },
  };
}
