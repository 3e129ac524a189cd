import { isOwnedBy } from "../../../controller/ownership.ts";
import type { Client } from "../../../kube/client.ts";
import { openLog } from "../../../kube/logs.ts";
import { pods } from "../../../kube/resources.ts";
import { basicReport, type Reporter } from "../../../report/report.ts";
import { followProgress } from "../../../terminal/progress.ts";
import { copyTo, printable, table } from "../../../terminal/terminal.ts";
import { describeStatus, hasFinished, type LogFlags, type View } from "../../../terminal/view.ts";
import { labels } from "../../names.ts";
import { frisbeeServices, type StoredService } from "../api/service.ts";

async function logs(
  client: Client,
  service: StoredService,
  { container, follow, tail }: LogFlags,
): Promise<void> {
  const pod = await client.get(pods, service.metadata);
  if (!pod || !isOwnedBy(pod, service))
    throw new Error(`${service.metadata.name} has no pod (${describeStatus(service)})`);
  const names = pod.spec?.containers.map(({ name }) => name) ?? [];
  const chosen = container ?? (names.includes("main") ? "main" : names[0]);
  await copyTo(process.stdout, await openLog(client, pod, { container: chosen, follow, tailLines: tail }));
}

export const serviceView: View<StoredService> = {
  resource: frisbeeServices,
  follow: (service, options) =>
    followProgress(frisbeeServices, service, options, {
      isDone: (seen) => hasFinished(seen) || seen.status?.phase === "Running",
    }),
  exitCode: ({ status }) => (status?.reason === "Failed" ? 2 : Number(status?.phase === "Failed")),
  demand: ({ spec }) => ({ pods: 1, containers: spec?.containers?.map(({ resources }) => resources) ?? [] }),
  // Frisbee's system Services only look on, so they do not make a Scenario count as working.
  timing: ({ metadata, status }) =>
    metadata.labels?.[labels.component] === "SYS" && status?.phase === "Running" ? { state: "idle" } : {},
  describe: ({ spec }) => {
    const rows = Object.entries(spec?.callables ?? {}).map(([name, { container, command }]) =>
      [name, container, command.join(" ").slice(0, 100)].map(printable),
    );
    return rows.length > 0 ? ["", table([["CALLABLE", "CONTAINER", "COMMAND"], ...rows])] : [];
  },
  logs,
};

export const serviceReporter: Reporter<StoredService> = {
  reportOf: (service, now) =>
    basicReport(frisbeeServices.kind, service, now, { output: service.status?.output }),
};
