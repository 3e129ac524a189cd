import type { Client } from "../../../kube/client.ts";
import { hasStatus, messageOf } from "../../../kube/errors.ts";
import { duration, printable, table } from "../../../terminal/terminal.ts";
import { type StoredMiniCluster, storedSpecOf } from "../../api/minicluster.ts";
import { planFor } from "../../plan/plan.ts";
import { FluxSession } from "./session.ts";

const listedJobs = 30;
const fields = ["id.f58", "name", "status", "ntasks", "nnodes", "runtime", "returncode", "exception.note"];
const format = fields.map((field) => `{${field}}`).join("\t");

/** The table of a standing cluster's latest Flux jobs, for `muster status`. Any other MiniCluster has none. */
export async function describeJobs(client: Client, cluster: StoredMiniCluster): Promise<string[]> {
  if (cluster.status?.phase !== "Running") return [];
  if (planFor({ ...cluster, spec: storedSpecOf(cluster) }).mode !== "interactive") return [];
  try {
    const session = await FluxSession.open(client, cluster);
    const words = [
      "env",
      "FLUX_F58_FORCE_ASCII=1",
      "flux",
      "jobs",
      "-a",
      "-c",
      String(listedJobs),
      "-no",
      format,
    ];
    const lines = (await session.run(words, AbortSignal.timeout(10_000))).split("\n").filter(Boolean);
    const rows = lines.map((line) => {
      const [id = "", name = "", state = "", tasks = "", pods = "", seconds, code = "", note = ""] =
        line.split("\t");
      // The code of a job that was cut short is that of a task which Flux killed, so the cause is shown in its place.
      const result = note.replace(/^-$/, "") || (code && `exit code ${code}`);
      return [id, name, state, tasks, pods, duration(Number(seconds) * 1000), result].map(printable);
    });
    if (rows.length === 0)
      return ["", `no Flux jobs yet; \`muster submit --into ${cluster.metadata.name}\` runs one`];
    return ["", table([["JOB", "NAME", "STATE", "TASKS", "PODS", "TIME", "RESULT"], ...rows])];
  } catch (error) {
    const why = hasStatus(error, 403) ? "that needs the right to exec" : messageOf(error);
    return ["", printable(`the Flux jobs cannot be listed: ${why}`)];
  }
}
