import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { describe, expect } from "vitest";
import { pods } from "../src/kube/resources.ts";
import { clusterTest, runtimeRows } from "./support/fixtures.ts";
import { images } from "./support/specs.ts";
import { until } from "./support/until.ts";

/** Sends bytes, ends its own direction, and resolves with whether the same bytes come back. */
async function isEchoed(port, size) {
  const [sent, pieces] = [randomBytes(size), []];
  let count = 0;
  for await (const piece of connect(port, "127.0.0.1").end(sent)) {
    pieces.push(piece);
    if ((count += piece.length) >= size) break;
  }
  return Buffer.concat(pieces).equals(sent);
}

describe.concurrent("failed work that is held", () => {
  clusterTest(
    "is reported at once, can be entered and reached, and keeps its status when released",
    async ({ site }) => {
      writeFileSync(join(site.desk, "index.html"), "served");
      const servers = "httpd -p 127.0.0.1:8000; nc -ll -p 7000 -e cat &";
      const work = "echo $MUSTER_POD >core; [ $MUSTER_POD = 0 ] || { echo oops; exit 7; }";
      const flags = [
        "--name",
        "c",
        "--image",
        images["busybox-bash"],
        "-N",
        "2",
        "--hold",
        "1h",
        "--upload",
        "index.html",
      ];
      const { code, stderr } = await site.atDesk("submit", ...flags, "--pre", servers, "--", "sh", "-c", work)
        .done;
      expect(code, stderr).toBe(7);
      expect(stderr).toContain(`muster shell c --rank 1 -n ${site.namespace}\n  muster release c`);
      const { heldUntil, ...held } = await site.status();
      const digest = expect.stringMatching(/^sha256:\w{64}$/);
      expect(held).toMatchObject({ phase: "Failed", exitCode: 7, failure: { task: 1, output: "oops" } });
      expect(held.record).toMatchObject({ imageDigest: digest, inputsDigest: digest });
      expect((await site.muster("status", "c")).stdout).toMatch(
        new RegExp(`stay until ${heldUntil}.*muster release c -n ${site.namespace}`),
      );
      expect((await site.muster("status")).stdout).toContain("; its pods are held for");

      expect((await site.muster("shell", "c", "--task", "1", "--", "cat", "core")).stdout).toBe("1\n");

      const forward = site.startMuster("forward", ["c", ":8000", ":7000", ":9", "--rank", "1"]);
      await until(() => forward.output.stdout.includes("-> 9"));
      const [web, echo, closed] = [...forward.output.stdout.matchAll(/127\.0\.0\.1:(\d+)/g)].map(
        ([, port]) => +port,
      );
      const page = await buffer(connect(web, "127.0.0.1").end("GET /core HTTP/1.0\r\n\r\n"));
      expect(String(page)).toMatch(/\r\n\r\n1\n$/);
      const sizes = [20e6, ...Array(8).fill(100_000)];
      expect(await Promise.all(sizes.map((size) => isEchoed(echo, size)))).toEqual(sizes.map(() => true));
      await once(connect(closed, "127.0.0.1").resume(), "error");
      await until(() => forward.output.stderr.includes("nothing listens on port 9 of pod c-1-"));

      expect((await site.muster("release", "c")).code).toBe(0);
      expect(await forward.done).toMatchObject({ code: 0, stderr: expect.stringContaining("c has ended") });
      expect((await site.jobCondition("Failed")).reason).toBe("PodFailurePolicy");
      await until(async () => !(await site.status()).heldUntil);
      expect(await site.status()).toEqual(held);
      expect(await site.log()).toContain("oops");
    },
  );

  const [, flux, fluxTest] = runtimeRows.flux;
  fluxTest(
    "keeps a worker's files under Flux, and is not run again when its lead is deleted",
    async ({ site }) => {
      const main = {
        command:
          'bash -c "hostname >/tmp/core; grep -q c-1 /tmp/core || exec sleep 999; echo >>/shared/runs; exit 3"',
        volumes: site.volumes,
      };
      await site.create(flux(main, { size: 2, tasks: 2, holdSeconds: 3600 }));
      const { heldUntil, ...held } = await site.ended();
      expect([held.exitCode, heldUntil]).toEqual([3, expect.any(String)]);
      expect(await site.shell("cat /tmp/core", 1)).toBe("c-1");
      await site.delete(pods, (await site.pod(0)).metadata.name);
      await site.jobCondition("Failed");
      await until(async () => !(await site.status()).heldUntil);
      expect(await site.status()).toEqual(held);
      expect(site.read("runs")).toBe("\n");
    },
  );
});
