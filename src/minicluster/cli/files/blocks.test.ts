import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { buffer } from "node:stream/consumers";
import { expect, it } from "vitest";
import { cksum, DamagedError, fromBlocks, toBlocks } from "./blocks.ts";

it.each([0, 1, 3, 255, 256, 65_535, 65_537, 1_000_003])("the sum of %i bytes is that of cksum", (length) => {
  const bytes = randomBytes(length);
  const expected = execFileSync("cksum", { input: bytes }).toString().trim();
  expect(cksum([bytes.subarray(0, 1), bytes.subarray(1)])).toBe(expected);
});

async function blocksIn(chunks) {
  const blocks = [];
  for await (const { block } of fromBlocks(chunks)) if (block) blocks.push(block);
  return blocks;
}

it("blocks arrive whole however they are cut, and one changed bit is noticed", async () => {
  const bytes = Array.from({ length: 9 }, () => randomBytes(2 ** 20));
  const sent = await buffer(toBlocks(bytes));
  const blocks = await blocksIn([sent.subarray(0, 3), sent.subarray(3, 100), sent.subarray(100)]);
  expect([blocks.length, Buffer.concat(blocks).equals(Buffer.concat(bytes))]).toEqual([2, true]);
  sent[5000] ^= 1;
  await expect(blocksIn([sent])).rejects.toThrow(DamagedError);
});
