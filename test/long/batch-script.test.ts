import { expect } from "vitest";
import { scenarios } from "../../src/frisbee/scenario/api/status.ts";
import { batches } from "../../src/infinispan/api/batch.ts";
import { configMaps, jobs, namespaces, pods, secrets } from "../../src/kube/resources.ts";
import { batchManifest, onServer, reasonOf, stuck } from "../support/batch-site.ts";
import { infinispanTest } from "../support/fixtures.ts";
import { certificate, host, login, startServer } from "../support/infinispan-server.ts";
import { phasesOf } from "../support/scenario-site.ts";
import { client } from "../support/site.ts";
import { images } from "../support/specs.ts";
import { until } from "../support/until.ts";

/** The line that makes a cache named after the test's namespace. */
const create = ({ namespace }) => `create cache --template=text ${namespace}`;

infinispanTest(
  "a script fills a cache on a server, in a restricted namespace, and data is not taken for errors",
  async ({ batch: site }) => {
    const cache = site.namespace;
    await client.patch(
      namespaces,
      { name: cache },
      { metadata: { labels: { "pod-security.kubernetes.io/enforce": "restricted" } } },
    );
    await startServer();
    await site.login("login", {
      ...login,
      "ca.crt": Buffer.from(certificate("tls.crt")["tls.crt"], "base64").toString(),
    });
    const script = [
      "\ufeff# a comment",
      create(site),
      "",
      `cd caches/${cache}`,
      'put k "Error: Not Found: é $(id)"',
      "get k",
      "ls /containers/default/caches",
      `echo ${login.password}`,
    ];
    const spec = onServer(script.join("\r\n"), { container: { cpu: "2:10m" } });
    const status = await site.finish({ ...spec, server: { ...spec.server, url: `https://${host}:11222` } });
    expect(status).toMatchObject({ phase: "Succeeded", message: "6 of 6 commands succeeded" });
    expect(status.reason).toBeUndefined();
    expect(status.output).toMatch(
      new RegExp(`^Error: Not Found: é \\$\\(id\\)\n[^]*${cache}\n[^]*\\*\\*\\*\n$`),
    );
    expect(await site.rest(`caches/${cache}/k`)).toBe("Error: Not Found: é $(id)");
    const log = await site.log();
    expect(log).toContain("***");
    expect(log).not.toContain(login.password);
    await until(async () => (await site.get(configMaps)).data[".muster-owner"] === "ended");
    expect((await site.pod()).spec.containers[0].resources).toEqual({
      limits: { cpu: "2" },
      requests: { cpu: "10m" },
    });
    expect((await site.kubectl("wait", "--for=condition=Complete", "batch/c", "job/c")).code).toBe(0);
  },
);

infinispanTest(
  "a line that the server rejects fails the Batch and its Job, although the CLI exits 0",
  async ({ batch: site }) => {
    await site.login();
    const script = `put --cache=nosuch k v\n${create(site)}`;
    const status = await site.finish(onServer(script));
    expect(status).toMatchObject({
      phase: "Failed",
      reason: expect.stringMatching(/^line 1 \(put --cache=nosuch k v\): .*nosuch/),
    });
    expect(await site.rest(`caches/${site.namespace}`)).toContain("404");
    expect((await site.kubectl("wait", "--for=condition=Failed", "batch/c", "job/c")).code).toBe(0);
    const url = `http://${login.username}:${encodeURIComponent(login.password)}@localhost:11223`;
    const line = 'echo "$0" >/tmp/$2; /opt/infinispan/bin/cli.sh --connect "$1" --file /tmp/$2';
    const raw = await site.kubectl(
      "exec",
      "-n",
      "infinispan",
      "server-0",
      "--",
      "bash",
      "-c",
      line,
      script,
      url,
      site.namespace,
    );
    expect([raw.code, raw.stdout + raw.stderr]).toEqual([0, expect.stringContaining("nosuch")]);
  },
);

infinispanTest(
  "onError: continue runs the rest, from where the script was, and still fails",
  async ({ bareBatch: site }) => {
    await site.login();
    const cache = site.namespace;
    const script = [
      create(site),
      `cd caches/${cache}`,
      "NOT A COMMAND",
      "schema upload --file=/etc/batch/batch broken.proto",
      "put k v",
      "get k",
    ];
    const input = JSON.stringify(batchManifest(onServer(script.join("\n"), { onError: "continue" })));
    const { code, stdout, stderr } = await site.startMuster("run", ["-"], input).done;
    expect(stderr).toMatch(/Failed +2 of 6 commands failed, first line 3 \(NOT A COMMAND\)/);
    expect(stdout).toMatch(/line 3 failed[^]*Syntax error[^]*line 4 failed: schema.*\nv\n/);
    expect([code, await site.rest(`caches/${cache}/k`)]).toEqual([1, "v"]);
    expect((await site.muster("logs", "c")).stdout).toBe(stdout);
    expect((await site.muster("status", "batch/c")).stdout).toMatch(
      /^batch\/c +Failed: 2 of 6[^]*\nv\n\nsubmitted by: /,
    );
    await site.delete(jobs);
    await until(async () => (await site.list(pods)).length === 0);
    expect((await site.muster("logs", "c")).stdout).toContain("line 4 failed");
  },
);

infinispanTest(
  "a 5 MB log ends in a readable failure, beside a sidecar that never exits",
  async ({ batch: site }) => {
    await site.login();
    site.proxy.before = (request) => {
      if (request.method !== "POST" || !request.url.endsWith("/jobs")) return;
      const job = JSON.parse(request.body);
      job.spec.template.spec.containers.unshift({
        name: "a-proxy",
        image: images.infinispan,
        command: ["bash", "-c", "trap exit TERM; echo noise; sleep inf & wait"],
      });
      request.body = JSON.stringify(job);
    };
    const batch = [
      create(site),
      `cd caches/${site.namespace}`,
      "put --file=/etc/batch/big k",
      ...Array(10).fill("get k"),
      "put --cache=nosuch k v",
    ].join("\n");
    await site.add(configMaps, "files", { data: { batch, big: `${"x".repeat(999)}\n`.repeat(500) } });
    const status = await site.finish(onServer(undefined, { configMap: "files" }));
    expect(status.reason).toMatch(/^line 14 \(put --cache=nosuch k v\): .*nosuch/);
    expect(status.output).toMatch(/^[x\n]+[ -~]*nosuch[ -~]*\n$/);
    expect(JSON.stringify(status).length).toBeLessThan(6000);
    expect((await site.log()).length).toBeGreaterThan(5_000_000);
    await site.jobCondition("Failed");
  },
);

infinispanTest(
  "a wrong password, a missing key and a missing right are each named",
  async ({ batch: site }) => {
    await site.login("wrong", { ...login, password: "not-this-one" });
    await site.login("partial", { username: "x" });
    await site.login("weak", { username: "reader", password: "read-only" });
    const as = (secretName) =>
      site.finish({ config: create(site), server: { ...onServer().server, secretName } }, secretName);
    const statuses = await Promise.all(["wrong", "partial", "weak"].map(as));
    expect(statuses.map((status) => [reasonOf(status), status.message])).toEqual([
      ["ConnectionFailed", expect.stringMatching(/cannot connect to .*credentials/)],
      ["StartFailed", "the Secret partial has no key password"],
      ["CommandFailed", expect.stringMatching(/^line 1 .*not allowed/)],
    ]);
    expect(JSON.stringify(statuses)).not.toContain("not-this-one");
  },
);

infinispanTest(
  "a Helm release with TLS takes a schema from a ConfigMap, and an entry",
  async ({ bareBatch: site }) => {
    await startServer();
    const name = site.namespace;
    const proto = `syntax = "proto3"; package ${name.replace("-", "")}; message Book { string title = 1; }`;
    const batch = [
      `schema upload --file=/etc/batch/book.proto ${name}.proto`,
      create(site),
      `put --cache=${name} k v`,
    ].join("\n");
    const objects = [
      { apiVersion: "v1", kind: "ConfigMap", metadata: { name }, data: { batch, "book.proto": proto } },
      batchManifest({ cluster: "server-release", configMap: name }, name),
    ];
    const { code, stderr } = await site.startMuster(
      "run",
      ["-", "-n", "infinispan", "--rm"],
      JSON.stringify({ kind: "List", apiVersion: "v1", items: objects }),
    ).done;
    expect([code, stderr]).toEqual([0, expect.stringContaining("3 of 3 commands succeeded")]);
    expect([await site.rest(`schemas/${name}.proto`), await site.rest(`caches/${name}/k`)]).toEqual([
      proto,
      "v",
    ]);
  },
);

infinispanTest(
  "a release is reached in plain HTTP or by its keystore, but not with another's certificate",
  async ({ batch: site }) => {
    await startServer();
    const stranger = (await site.get(configMaps, "kube-root-ca.crt")).data["ca.crt"];
    const releases = {
      plain: undefined,
      keystore: certificate("keystore.p12"),
      other: { "tls.crt": btoa(stranger) },
    };
    const finish = async ([name, files]) => {
      await site.release(name, files);
      return reasonOf(await site.finish({ cluster: name, config: "ls caches" }, name));
    };
    expect(await Promise.all(Object.entries(releases).map(finish))).toEqual([
      "Completed",
      "Completed",
      "ConnectionFailed",
    ]);
    expect((await site.pod("plain")).metadata.labels).toMatchObject({
      clusterName: "plain",
      app: "infinispan-batch-pod",
    });
    expect(await site.list(secrets)).toHaveLength(5);
  },
);

infinispanTest(
  "a missing Secret is named until it arrives, and the script runs with the operator down",
  async ({ batch: site }) => {
    await startServer();
    await site.batch(onServer(`${create(site)}\nput --cache=${site.namespace} k v`));
    await site.says(/secret "login" not found/);
    await site.killOperator();
    await site.login();
    await site.jobCondition("Complete");
    await site.startOperator();
    expect([(await site.ended()).phase, await site.rest(`caches/${site.namespace}/k`)]).toEqual([
      "Succeeded",
      "v",
    ]);
  },
);

infinispanTest(
  "a pod that is deleted or overdue while it runs gives no second run",
  async ({ batch: site }) => {
    const silent = { config: "ls", server: { url: "http://localhost:1", image: images.infinispan } };
    // A busy kubelet stops an overdue pod late. The pod must not end for another reason meanwhile.
    site.proxy.before = (request) => {
      if (request.method !== "POST" || !request.url.includes("/jobs")) return;
      request.body = request.body
        .toString()
        .replace(/(?<="activeDeadlineSeconds":)\d+/g, (seconds) => String(Number(seconds) + 15));
    };
    await site.batch(silent);
    await site.batch({ ...silent, deadlineSeconds: 5 }, "late");
    await site.says(/the script runs/);
    await site.delete(pods, (await site.pod()).metadata.name);
    expect((await site.ended()).message).toMatch(/^outcome unknown: the pod was deleted/);
    expect(reasonOf(await site.ended("late"))).toBe("DeadlineExceeded");
    await site.jobCondition("Failed");
    expect((await site.get(jobs)).status).toMatchObject({ failed: 1 });
  },
);

infinispanTest(
  "a late pod of a deleted Batch does not run the script of the next with its name",
  async ({ batch: site }) => {
    const { spec } = await site.batch(stuck()).then(() => site.pod());
    await site.delete(batches);
    await site.batch(stuck());
    await site.says(/localhost\/absent:1/);
    await site.add(pods, "late", {
      spec: { ...spec, containers: [{ ...spec.containers[0], image: images.infinispan }] },
    });
    await until(async () => (await site.get(pods, "late")).status.phase === "Failed");
    expect((await site.kubectl("logs", "late")).stdout).toContain("belongs to a later Batch");
  },
);

infinispanTest(
  "a Scenario's Batches run in order, with a matrix, and one that the server rejects fails it",
  async ({ bareBatch: site }) => {
    site.controllers = ["scenario", "batch"];
    await site.startOperator();
    await site.login();
    const step = (name, script, fields) => ({ name, action: "Batch", batch: onServer(script), ...fields });
    const actions = [
      step("create", create(site)),
      step("fill", `put --cache=${site.namespace} k \${env.VALUE}`, {
        depends: { success: ["create"] },
        matrix: [{ name: "VALUE", values: ["given"] }],
      }),
      step("wrong", "put --cache=nosuch k v", { depends: { success: ["fill"] } }),
    ];
    await site.add(scenarios, "s", { spec: { actions } });
    await until(async () => (await site.get(scenarios, "s")).status?.completionTime, 170);
    const { status } = await site.get(scenarios, "s");
    expect(phasesOf(status)).toEqual({ create: "Success", fill: "Success", wrong: "Failed" });
    expect(status.message).toMatch(/wrong failed: .*line 1 \(put --cache=nosuch k v\)/);
    expect(await site.rest(`caches/${site.namespace}/k`)).toBe("given");
  },
);
