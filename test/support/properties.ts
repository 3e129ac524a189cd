import { Readable } from "node:stream";
import fc from "fast-check";

/** Checks a property with a fixed seed, so that every run tries the same inputs. The last argument is the check. */
export function forAll(numRuns, ...arbitrariesAndCheck) {
  fc.assert(fc.property(...arbitrariesAndCheck), { seed: 1, numRuns });
}

/** The same as `forAll`, for a check that is asynchronous. */
export function forAllAsync(numRuns, ...arbitrariesAndCheck) {
  return fc.assert(fc.asyncProperty(...arbitrariesAndCheck), { seed: 1, numRuns });
}

/** Text that is put together from these pieces, in any order. */
export function textOf(pieces, maxLength = 10, minLength = 0) {
  return fc.string({ unit: fc.constantFrom(...pieces), minLength, maxLength, size: "max" });
}

export const chunkSizes = fc.array(fc.integer({ min: 1, max: 40 }), { minLength: 1 });

/** A stream of these bytes or this text, cut into chunks that take their sizes in turn from `sizes`. */
export function chunked(whole, sizes) {
  const bytes = Buffer.from(whole);
  const chunks = [];
  for (let start = 0; start < bytes.length; )
    chunks.push(bytes.subarray(start, (start += sizes[chunks.length % sizes.length])));
  return Readable.from(chunks);
}

/** What `parse` returns, or `undefined` if it refuses its input with an error of the class `Refusal`. */
export function unlessRefused(Refusal, parse) {
  try {
    return parse();
  } catch (error) {
    if (error.constructor !== Refusal) throw error;
  }
}
