import { generateKeyPairSync } from "node:crypto";
import type { Secret } from "../../../../kube/objects.ts";
import type { Plan } from "../../controller/plan.ts";
import { secretNameFor } from "../secret-name.ts";
import { fluxOf } from "./spec.ts";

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
  const { x = "", d = "" } = generateKeyPairSync("x25519").privateKey.export({ format: "jwk" });
  const key = (encoded: string): string => z85(Buffer.from(encoded, "base64url"));
  return `metadata\n    name = "${name}"\ncurve\n    public-key = "${key(x)}"\n    secret-key = "${key(d)}"\n`;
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
