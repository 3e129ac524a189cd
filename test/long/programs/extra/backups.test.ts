import { readdirSync } from "node:fs";
import { expect } from "vitest";
import { calls } from "../../../../src/frisbee/call/api/call.ts";
import { events, pods, statefulSets } from "../../../../src/kube/resources.ts";
import { addBackupClaim, objectsOf } from "../../../support/backups.ts";
import { test } from "../../../support/fixtures.ts";
import { until } from "../../../support/until.ts";

test("Redis is backed up through a change of operator and a restart of its pod, and the backup restores", async ({
  frisbee: site,
}) => {
  await addBackupClaim(site);
  const [server, { spec }] = objectsOf("backup-redis");
  await site.add(statefulSets, "redis", server);
  const inRedis = async (line) => (await site.kubectl("exec", "redis-0", "--", "sh", "-c", line)).stdout;
  await until(async () =>
    /errors: 0/.test(await inRedis("seq 5000 | sed 's/.*/SET key:& &/' | redis-cli --pipe")),
  );
  // Each run notes its start, and is slow enough to be under way while the operator changes.
  const command = spec.command.with(2, `echo >>/backups/starts; sleep 6\n${spec.command[2]}`);
  const { metadata } = await site.call({
    ...spec,
    command,
    repeat: { cron: "@every 15s", historyLimit: 100 },
  });
  const successes = ({ runs }) => runs.filter(({ phase }) => phase === "Success").length;
  await until(() => site.read("starts"));
  site.operator.child.kill("SIGTERM");
  await site.operator.done;
  await site.startOperator();
  expect((await site.when(({ lastRun }) => lastRun)).lastRun.phase).toBe("Success");

  await until(() => site.read("starts").length === 2);
  const { uid } = (await site.get(pods, "redis-0")).metadata;
  await site.kubectl("rollout", "restart", "statefulset/redis");
  await site.when((status) => successes(status) >= 3);
  expect((await site.get(pods, "redis-0")).metadata.uid).not.toBe(uid);
  await site.patch(calls, { spec: { suspend: true } });
  const { runs } = await site.when(
    (status) => /suspend/.test(status.message) && status.runs.every(({ completionTime }) => completionTime),
  );

  const ticks = runs.map(
    ({ scheduledTime }) => (Date.parse(scheduledTime) - Date.parse(metadata.creationTimestamp)) / 15_000,
  );
  expect(ticks).toEqual(runs.map((_, index) => index + 1));
  expect(site.read("starts")).toHaveLength(runs.length);
  expect(runs[1]).toMatchObject({ phase: "Failed", message: expect.stringContaining("outcome unknown") });
  expect((await site.list(events)).filter(({ reason }) => reason === "RunFailed")).toHaveLength(1);
  const files = readdirSync(site.path("")).filter((name) => name.endsWith(".rdb"));
  expect(files).toHaveLength(successes({ runs }));
  const other = `redis-server --port 7000 --dir /backups --dbfilename ${files.at(-1)} --save '' --daemonize yes >/dev/null`;
  await inRedis(other);
  await until(
    async () =>
      (await inRedis("redis-cli -p 7000 dbsize; redis-cli -p 7000 get key:5000")) === "5000\n5000\n",
  );
  await site.delete(statefulSets, "redis");
});
