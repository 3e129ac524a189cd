import { readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect } from "vitest";
import { parse } from "yaml";
import { calls } from "../src/frisbee/call/api/call.ts";
import { start } from "./support/cli.ts";
import { clusterTest } from "./support/fixtures.ts";
import { addTargets, onWeb } from "./support/frisbee-site.ts";
import { mpich } from "./support/specs.ts";
import { debianTool } from "./support/tools.ts";
import { until } from "./support/until.ts";

const alerts = "deploy/monitoring/alerts.yaml";
const panels = JSON.parse(readFileSync("deploy/monitoring/dashboard.json", "utf8")).panels.map(
  ({ targets }) => targets[0].expr,
);
const promtool = async (args, input) =>
  start(await debianTool("promtool", "prometheus"), args, { input }).done;

async function listening(site, ...flags) {
  const { output } = await site.startOperator("--listen", "127.0.0.1:0", ...flags);
  const lines = output.stderr
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const { port } = lines.find(({ msg }) => msg === "listening").address;
  return async (path) => {
    const response = await fetch(`http://127.0.0.1:${port}${path}`);
    return `${response.status} ${await response.text()}`;
  };
}

clusterTest(
  "the metrics count what happened, pass promtool, and hold all that the dashboard and alerts ask for",
  async ({ bare }) => {
    const get = await listening(bare);
    let failures = 0;
    bare.proxy.before = ({ url }, response) =>
      url.endsWith("/status") && failures++ < 2 && response.writeHead(500).end();
    await bare.complete(mpich({ command: "sleep 2" }));
    const metrics = (await get("/metrics")).slice(4);
    expect(metrics.split("\n")).toEqual(
      expect.arrayContaining([
        'controller_runtime_reconcile_errors_total{controller="minicluster"} 2',
        'rest_client_requests_total{method="PATCH",code="500"} 2',
        'leader_election_master_status{name="muster-local-minicluster"} 1',
        "muster_time_to_first_task_seconds_count 1",
      ]),
    );
    await until(async () =>
      (await get("/metrics")).includes('muster_objects{kind="MiniCluster",phase="Succeeded"} 1'),
    );
    expect(await promtool(["check", "metrics"], metrics)).toMatchObject({ code: 0 });
    const rules = parse(readFileSync(alerts, "utf8")).groups[0].rules.map(({ expr }) => expr);
    const asked = [...panels, ...rules].flatMap((expr) => expr.match(/\w+(?=\{job)/g));
    expect(asked).toContain("muster_objects");
    expect(asked.filter((name) => !new RegExp(`^${name}[{ ]`, "m").test(metrics))).toEqual([
      // These need a repeating object or --run-metrics, and the next test sees them.
      "muster_last_run_success",
      "muster_success_due_timestamp_seconds",
      "muster_run_metrics_omitted",
    ]);
    const asRules = join(bare.folder, "panels.json");
    writeFileSync(
      asRules,
      JSON.stringify({
        groups: [{ name: "panels", rules: panels.map((expr, index) => ({ record: `panel${index}`, expr })) }],
      }),
    );
    expect(await promtool(["check", "rules", alerts, asRules])).toMatchObject({ code: 0 });
  },
);

clusterTest(
  "a repeating Call has metrics by name up to the limit, and beyond it or by default still has those of the alerts",
  async ({ bare }) => {
    bare.controllers = ["call"];
    await addTargets(bare);
    const repeating = (name, line) =>
      bare.add(calls, name, {
        metadata: { annotations: { "muster/trigger": "1" } },
        spec: onWeb(line, { repeat: { cron: "@yearly" } }),
      });
    await repeating("a", "true");
    await repeating("b", "false");
    const get = await listening(bare, "--run-metrics", "1");
    const labels = `{kind="Call",namespace="${bare.namespace}",name="a"}`;
    const unnamedFailure = 'muster_last_run_success{kind="Call"} 0';
    for (const series of [`muster_last_run_success${labels} 1`, unnamedFailure])
      await until(async () => (await get("/metrics")).includes(series));
    const { lastSuccessTime, successDueTime, lastRun } = (await bare.get(calls, "a")).status;
    const seconds = (time) => Date.parse(time) / 1000;
    const unnamedDueTime = `muster_success_due_timestamp_seconds{kind="Call"} ${seconds((await bare.get(calls, "b")).status.successDueTime)}`;
    expect((await get("/metrics")).match(/^muster_(last|success|run).*/gm)).toEqual([
      `muster_last_success_timestamp_seconds${labels} ${seconds(lastSuccessTime)}`,
      `muster_success_due_timestamp_seconds${labels} ${seconds(successDueTime)}`,
      unnamedDueTime,
      `muster_last_run_success${labels} 1`,
      unnamedFailure,
      `muster_last_run_duration_seconds${labels} ${seconds(lastSuccessTime) - seconds(lastRun.startTime)}`,
      "muster_run_metrics_omitted 1",
    ]);
    expect(new Date(successDueTime).getFullYear()).toBe(new Date(lastSuccessTime).getFullYear() + 2);
    await bare.killOperator();
    const byDefault = await (await listening(bare))("/metrics");
    expect(byDefault.match(/^muster_(last|success|run).*/gm)).toEqual([unnamedDueTime, unnamedFailure]);
  },
);

clusterTest(
  "the alerts name a run that failed and one that is overdue, and end after a success",
  async ({ bare }) => {
    const object = { kind: "Call", namespace: "shop", name: "backup" };
    const series = (name, values) => ({
      series: `${name}{job="muster-operator",kind="Call",namespace="shop",name="backup"}`,
      values,
    });
    const check = (minutes, alertname, severity, summary, labels = object) => ({
      eval_time: `${minutes}m`,
      alertname,
      exp_alerts: severity ? [{ exp_labels: { ...labels, severity }, exp_annotations: { summary } }] : [],
    });
    const tests = [
      {
        interval: "1m",
        input_series: [
          series("muster_last_run_success", "1x9 0x19 1x9"),
          series("muster_success_due_timestamp_seconds", "1200x29 9000x9"),
        ],
        alert_rule_test: [
          check(5, "MusterRunFailed"),
          check(12, "MusterRunFailed", "warning", "The last run of the Call shop/backup failed."),
          check(19, "MusterRunOverdue"),
          check(28, "MusterRunOverdue", "critical", "The Call shop/backup has not succeeded in time."),
          check(35, "MusterRunFailed"),
          check(35, "MusterRunOverdue"),
        ],
      },
      {
        interval: "1m",
        input_series: ["muster_last_run_success", "muster_success_due_timestamp_seconds"].map((name) => ({
          series: `${name}{job="muster-operator",kind="Call"}`,
          values: "0x9",
        })),
        alert_rule_test: [
          check(8, "MusterRunFailed", "warning", "The last run of a repeating Call failed.", {
            kind: "Call",
          }),
          check(8, "MusterRunOverdue", "critical", "A repeating Call has not succeeded in time.", {
            kind: "Call",
          }),
        ],
      },
    ];
    const file = join(bare.folder, "alerts-test.json");
    writeFileSync(file, JSON.stringify({ rule_files: [resolve(alerts)], tests }));
    expect(await promtool(["test", "rules", file])).toMatchObject({ code: 0 });
  },
);

clusterTest("a standby is ready while the API server answers, and alive all the same", async ({ site }) => {
  const get = await listening(site, "--lease-seconds", "2");
  await until(async () => (await get("/readyz")) === "200 ok\n");
  expect(await get("/metrics")).toContain('leader_election_master_status{name="muster-local-minicluster"} 0');
  site.proxy.before = ({ method, url }, response) =>
    method === "GET" && url.includes("/leases/") && response.writeHead(503).end();
  await until(async () => (await get("/readyz")) === "503 the API server does not answer\n");
  expect(await get("/healthz")).toBe("200 ok\n");
});

clusterTest(
  "a leader is not ready while one of its watches keeps failing, and is ready again once it works",
  async ({ bare }) => {
    // The flag sets how long a watch may fail. The Lease itself stays long, so that it outlasts a busy machine.
    bare.proxy.before = (request) => {
      if (request.method !== "POST" || !request.url.includes("/leases")) return;
      const lease = JSON.parse(request.body);
      request.body = JSON.stringify({ ...lease, spec: { ...lease.spec, leaseDurationSeconds: 120 } });
    };
    const get = await listening(bare, "--lease-seconds", "6");
    await until(async () => (await get("/readyz")) === "200 ok\n");
    await until(() => [...bare.proxy.watches].some(({ url }) => url.includes("/jobs?")));
    bare.proxy.before = ({ url }, response) => url.includes("/jobs?") && response.writeHead(403).end();
    for (const watch of bare.proxy.watches) watch.cut();
    await until(async () => (await get("/readyz")) === "503 the watch of Job objects keeps failing\n");
    bare.proxy.before = undefined;
    await until(async () => (await get("/readyz")) === "200 ok\n");
  },
);
