import { readdirSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { expect } from "vitest";
import { batches } from "../../src/infinispan/api/batch.ts";
import { configMaps, services } from "../../src/kube/resources.ts";
import { addBackupClaim, objectsOf } from "../support/backups.ts";
import { batchManifest, onServer, reasonOf } from "../support/batch-site.ts";
import { infinispanTest } from "../support/fixtures.ts";
import { addTargets, frisbeeManifest, onWeb } from "../support/frisbee-site.ts";
import { certificate, host } from "../support/infinispan-server.ts";
import { kubectl } from "../support/site.ts";
import { until } from "../support/until.ts";

const create = ({ namespace }) => `create cache --template=text ${namespace}`;

/** A server makes one backup at a time, so all that asks the shared one for a backup is in this one test. */
infinispanTest(
  "a repeating Batch backs a server up, another restores that into an empty one, and a backup that fails later fails",
  async ({ bareBatch: site }) => {
    site.controllers = ["batch", "service"];
    await Promise.all([site.startOperator(), site.login(), addBackupClaim(site)]);
    const cache = site.namespace;
    const fill = [create(site), `put --cache=${cache} one 1`, `put --cache=${cache} two é`];
    const failed = await site.finish(onServer([...fill, "backup create --caches=nosuchcache"].join("\n")));
    expect(failed.reason).toMatch(/^line 4 .*the server failed the backup .*ISPN/);

    const [{ spec }] = objectsOf("backup-infinispan");
    await site.batch(
      { ...spec, ...onServer(spec.config.replace("create", `create --caches=${cache}`)) },
      "cache-backup",
    );
    expect(await site.muster("trigger", "cache-backup")).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/the backup cache-\d{8}T\d{6}Z is complete/),
    });
    renameSync(site.path(readdirSync(site.path(""))[0]), site.path("restore.zip"));

    for (const [name, key] of [
      ["pem", "tls.crt"],
      ["keystore", "keystore.p12"],
    ]) {
      await site.release(name, certificate(key));
      const { output } = await site.finish(
        { cluster: name, config: `backup create --caches=${cache} -n ${cache}-${name}` },
        name,
      );
      expect(output).toContain(`the backup ${cache}-${name} is complete`);
    }

    const taken = await site.finish(onServer(`backup create -n ${cache}-pem`), "taken");
    expect(taken.reason).toMatch(/^line 1 .*: the server answered HTTP 409 with no reason$/);

    const server = objectsOf("infinispan").filter(({ kind }) => kind !== "Batch");
    await site.kubectl("apply", "-f", "-", { apiVersion: "v1", kind: "List", items: server });
    const [restore] = objectsOf("restore-infinispan");
    const script = [
      restore.spec.config.split("\n")[0],
      `get --cache=${cache} one`,
      `get --cache=${cache} two`,
      "backup restore -u /etc/batch/batch",
    ];
    const restored = await site.finish(
      { ...restore.spec, config: script.join("\n"), deadlineSeconds: 240 },
      "restore",
    );
    expect(restored.output).toMatch(/the restore \S+ is complete\n1\né\n/);
    expect(restored.reason).toMatch(/^line 4 .*the server failed the restore/);
  },
  400_000,
);

infinispanTest(
  "a folder that is applied five times, with one edit, converges",
  async ({ bareBatch: site }) => {
    site.controllers = ["batch", "call"];
    await Promise.all([site.startOperator(), site.login(), addTargets(site)]);
    const write = (...lines) => {
      const items = [
        {
          apiVersion: "v1",
          kind: "ConfigMap",
          metadata: { name: "script" },
          data: { batch: lines.join("\n") },
        },
        batchManifest(
          onServer(undefined, {
            configMap: "script",
            rerunOnChange: true,
            ignoreErrors: ["(?i)already\\s+exists"],
          }),
        ),
        frisbeeManifest("Call", "once", onWeb("echo >>/shared/ran")),
      ];
      for (const item of items) writeFileSync(join(site.desk, `${item.kind}.json`), JSON.stringify(item));
    };
    const apply = async () => expect((await site.kubectl("apply", "-f", site.desk)).code).toBe(0);
    write(create(site));
    await apply();
    await apply();
    await site.says(/^c-r1: 1 of 1 commands succeeded$/);
    write(create(site), `put --cache=${site.namespace} k v`);
    expect(await site.muster("run", site.desk)).toMatchObject({
      code: 0,
      stderr: expect.stringContaining(
        "1 of 2 commands succeeded, and 1 had an error that ignoreErrors allows",
      ),
    });
    await apply();
    expect((await site.muster("run", site.desk)).stderr).toContain("c is unchanged since c-r2 ran");
    expect((await site.kubectl("wait", "--for=condition=Complete", "batch/c", "call/once")).code).toBe(0);
    expect((await site.list(batches)).map(({ metadata }) => metadata.name)).toEqual(["c", "c-r1", "c-r2"]);
    expect([await site.rest(`caches/${site.namespace}/k`), site.read("ran")]).toEqual(["v", "\n"]);
  },
);

infinispanTest(
  "a Batch waits for its server until its deadline, says so, and gives way to a correction",
  async ({ batch: site }) => {
    await site.login();
    const spec = onServer("ls caches", { deadlineSeconds: 600 });
    await site.batch({ ...spec, server: { ...spec.server, url: "http://late:11223" } });
    const { startTime } = await site.says(/the script runs/);
    await site.says(/the server does not answer yet/);
    // A correction does not wait for such a run.
    await site.batch(
      { ...spec, rerunOnChange: true, server: { ...spec.server, url: "http://typo:11223" } },
      "edited",
    );
    await site.says(/the server does not answer yet/, "edited");
    await site.patch(batches, { spec }, "edited");
    await site.says(/^edited-r2: 1 of 1 commands succeeded/, "edited");
    await until(() => Date.now() > Date.parse(startTime) + 80_000, 90);
    await site.add(services, "late", { spec: { type: "ExternalName", externalName: host } });
    expect((await site.ended()).phase).toBe("Succeeded");
  },
  300_000,
);

infinispanTest("a script in UTF-16 is refused by that name", async ({ batch: site }) => {
  await site.login();
  await site.add(configMaps, "wide", {
    binaryData: { batch: Buffer.from("\ufeffls caches\r\n", "utf16le").toString("base64") },
  });
  const wide = await site.finish(onServer(undefined, { configMap: "wide" }));
  expect([reasonOf(wide), wide.message]).toEqual([
    "StartFailed",
    "the script is saved as UTF-16; save it as UTF-8",
  ]);
});

infinispanTest("a restore is followed for longer than the CLI follows it", async ({ batch: site }) => {
  await site.login();
  // The server waits at a named pipe until that is opened, and then finds no archive in it.
  const pipe = `/tmp/${site.namespace}.zip`;
  const onTheServer = (line) => kubectl("infinispan", "exec", "server-0", "--", "sh", "-c", line);
  await onTheServer(`mkfifo ${pipe}`);
  await site.batch(onServer(`echo begins\nbackup restore ${pipe}`));
  await site.says(/the script runs/);
  await until(async () => (await site.log()).includes("begins"));
  await setTimeout(16_000);
  expect((await site.status()).phase).toBe("Running");
  await onTheServer(`: >${pipe}`);
  expect((await site.ended()).reason).toMatch(/^line 2 .*the server failed the restore/);
});
