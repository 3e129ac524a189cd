import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { writeTree } from "../support/desk.ts";
import { clusterTest } from "../support/fixtures.ts";
import { images } from "../support/specs.ts";

const minimalImages = ["busybox", "old-glibc"];

clusterTest.for([
  ["busybox", "--runtime plain"],
  ["busybox-bash", "--pre WORDS=(set);export\tHOOK=${WORDS[0]}"],
  // The launcher loads Muster's library that guards its ports.
  ["old-glibc", "--runtime mpich"],
])("a worker's output is byte for byte in the %s image", async ([name, flags], { bare: site }) => {
  const script = `[ $MUSTER_TASK = 0 ] || printf '%s a\\0b\\r\\n\\0\\303\\251' "$HOOK"`;
  const { code, stdout } = await site.submit(`-N 2 --image ${images[name]} ${flags}`, "sh", "-c", script)
    .done;
  expect([code, stdout]).toEqual([0, `${name === "busybox-bash" ? "set" : ""} a\0b\r\n\0é`]);
});

clusterTest.for(minimalImages)(
  "files go up and come down byte for byte in the %s image",
  async (name, { bare: site }) => {
    const bytes = Buffer.concat([Buffer.from("\0\r\n\0"), randomBytes(100_000)]);
    writeTree(site.desk, { "in.bin": bytes });
    const flags = `-N 2 --image ${images[name]} --upload in.bin --download out-* --timeout 90`;
    const { code, stderr } = await site.submit(flags, "sh", "-c", "cp in.bin out-$MUSTER_TASK").done;
    expect(code, stderr).toBe(0);
    for (const task of [0, 1]) expect(readFileSync(join(site.desk, `out-${task}`)).equals(bytes)).toBe(true);
  },
);
