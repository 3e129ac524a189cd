import type { KubeObject } from "../../kube/objects.ts";

/** How the specs of Muster's kinds, and the pod specs within them, name other objects. */

type Entry = [key: string, text: string];

/**
 * Every text in a value, with the key that leads to it. A text under `name`, or in a list, gets the key of the
 * enclosing value.
 */
function textsIn(value: unknown, key = ""): Entry[] {
  if (typeof value === "string") return [[key, value]];
  if (typeof value !== "object" || !value) return [];
  return Object.entries(value).flatMap(([own, child]) =>
    textsIn(child, own === "name" || Array.isArray(value) ? key : own),
  );
}

/** The names that some specs hold under the keys that match. */
export function namesUnder(keys: RegExp, specs: unknown): string[] {
  return [...new Set(textsIn(specs).flatMap(([key, text]) => (keys.test(key) ? [text] : [])))];
}

/** Makes a test of whether some specs hold an object's name anywhere, even as the value of a parameter or a matrix. */
export function mentionsIn(specs: unknown): (object: KubeObject) => boolean {
  const texts = new Set(textsIn(specs).map(([, text]) => text));
  return ({ metadata }) => texts.has(metadata.name);
}
