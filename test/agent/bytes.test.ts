import { once } from "node:events";
import { inflateRawSync } from "node:zlib";
import fc from "fast-check";
import { expect, it } from "vitest";
import { bridgeReader } from "../../src/minicluster/cli/pod-agent.ts";
import { bytesOf, textOf } from "../../src/protocol/bytes.ts";
import { encodeFrame } from "../../src/protocol/frames.ts";
import { startPod } from "../support/local-pod.ts";
import { callOnHost } from "../support/on-host.ts";
import { firstDifference, numbers } from "../support/output.ts";

const sample = (arbitrary) => fc.sample(arbitrary, { seed: 1, numRuns: 300 });
const callWithEach = (name, values) =>
  callOnHost(
    name,
    values.map((value) => [value]),
  );

it("the host turns bytes into text and back as Node does, even text that has other characters", async () => {
  const bytes = sample(fc.array(fc.nat(255)));
  expect(await callWithEach("codesOfText", bytes)).toEqual(bytes);
  const texts = sample(fc.array(fc.oneof(fc.nat(255), fc.nat(0xffff), fc.constantFrom(0xd83d, 0xde00))));
  const inNode = texts.map((codes) => [...bytesOf(String.fromCharCode(...codes))]);
  expect(await callWithEach("bytesOfCodes", texts)).toEqual(inNode);
});

it("what the host compresses can be read without what it compressed before", async () => {
  const texts = [...sample(fc.uint8Array({ size: "+2" }).map(textOf)), "", numbers(1, 100_000)];
  const compressed = await callWithEach("deflate", texts);
  expect(compressed.map((text) => textOf(inflateRawSync(bytesOf(text))))).toEqual(texts);
});

it("the bridge carries all output in fewer bytes, and exits when the reader is done", async () => {
  const pod = startPod({ command: "sh -c 'seq 200000; touch printed; sleep 600'" });
  await pod.until("printed");
  const bridge = pod.exec("bridge");
  const read = bridgeReader();
  let [carried, output] = [0, ""];
  bridge.stdout.on("data", (data) => {
    carried += data.length;
    for (const { task, bytes } of read(data)) if (task === 0) output += textOf(bytes);
  });
  bridge.stdin.write(encodeFrame({ type: "output", reader: "test", segment: 0 }));
  await expect.poll(() => output.endsWith("\n200000\n"), { timeout: 20_000 }).toBe(true);
  expect(firstDifference(output, numbers(1, 200_000))).toBeUndefined();
  expect(carried).toBeLessThan(output.length / 2);

  bridge.stdin.write(encodeFrame({ type: "done" }));
  expect(await once(bridge, "exit")).toEqual([0, null]);
});
