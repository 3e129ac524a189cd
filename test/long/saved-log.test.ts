import { expect } from "vitest";
import { pods } from "../../src/kube/resources.ts";
import { clusterTest } from "../support/fixtures.ts";
import { firstDifference, numbers, startRun } from "../support/output.ts";
import { client } from "../support/site.ts";
import { mpich, quiet } from "../support/specs.ts";
import { until } from "../support/until.ts";

/** Starts work that prints this many lines, and one more when it is stopped. Its lead is then lost for good. */
async function loseLeadAfter(site, lines) {
  const script = `trap 'echo stopped; exit 1' TERM; seq ${lines}; sleep 1000 & wait`;
  const spec = mpich({ commands: { script } }, { ...quiet, backoffLimit: 0 });
  await site.create(spec);
  await until(async () => (await site.log().catch(() => "")).endsWith(`\n${lines}\n`));
  await site.kubectl("delete", "pods", "--all");
  expect((await site.ended()).phase).toBe("Failed");
  await until(async () => (await client.list(pods, { namespace: site.namespace })).length === 0);
  return spec;
}

clusterTest("logs and run print the whole log of a lead that was deleted", async ({ site }) => {
  const spec = await loseLeadAfter(site, 3);
  const stdout = "1\n2\n3\nstopped\n";
  expect(await site.muster("logs", "c")).toMatchObject({
    code: 0,
    stdout,
    stderr: expect.stringContaining("this is its saved log"),
  });
  expect(await site.muster("logs", "c", "--tail", "1")).toMatchObject({ code: 0, stdout: "stopped\n" });
  expect(await site.muster("logs", "c", "-f")).toMatchObject({ code: 0, stdout });
  expect(await startRun(site, spec).done).toMatchObject({ code: 1, stdout });
});

clusterTest("logs says so when only the end of a deleted lead's log was saved", async ({ site }) => {
  await loseLeadAfter(site, 20_000);
  for (const [code, flags] of [
    [0, []],
    [1, ["-f"]],
  ]) {
    const result = await site.muster("logs", "c", ...flags);
    const [, saved] = /only its last (\d+) lines were saved/.exec(result.stderr);
    expect(Number(saved)).toBeGreaterThanOrEqual(10_000);
    const difference = firstDifference(result.stdout, `${numbers(20_002 - saved, 20_000)}stopped\n`);
    expect([result.code, difference]).toEqual([code, undefined]);
  }
});
