import { once } from "node:events";
import { writeFileSync } from "node:fs";
import http from "node:http";
import { join } from "node:path";
import { start } from "./cli.ts";
import { tool } from "./tools.ts";
import { until } from "./until.ts";

async function listen(handle) {
  const server = http.createServer(handle);
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { server, address: `127.0.0.1:${server.address().port}` };
}

/** A real Prometheus on loopback, which scrapes whatever `metrics` holds. */
export async function startPrometheus(folder) {
  const prometheus = { metrics: "load 1\n" };
  const exporter = await listen((_, response) => response.end(prometheus.metrics));
  const spare = await listen();
  const config = {
    global: { scrape_interval: "500ms" },
    scrape_configs: [{ job_name: "test", static_configs: [{ targets: [exporter.address] }] }],
  };
  writeFileSync(join(folder, "prometheus.yml"), JSON.stringify(config));
  const program = await tool("prometheus");
  await once(spare.server.close(), "close");
  const { child, done } = start(program, [
    `--config.file=${join(folder, "prometheus.yml")}`,
    `--storage.tsdb.path=${join(folder, "tsdb")}`,
    `--web.listen-address=${spare.address}`,
  ]);
  const url = `http://${spare.address}`;
  await until(() =>
    fetch(`${url}/api/v1/query?query=load`).then(
      async (response) => (await response.text()).includes('"value"'),
      () => false,
    ),
  );
  const stop = () => {
    exporter.server.close();
    child.kill("SIGKILL");
    return done;
  };
  return Object.assign(prometheus, { url, stop });
}
