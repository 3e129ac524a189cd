import { awaitAll } from "../../../../controller/await-all.ts";
import type { JobResult, StandingJob } from "../../../../protocol/standing.ts";
import type { JobQueue, ListedJob, ReadOptions } from "../job-queue.ts";
import { JobReader } from "./reader.ts";
import { FluxSession } from "./session.ts";
import { removeInput, submitJob } from "./submit.ts";

const listedJobs = 30;
const fields = ["id.f58", "name", "status", "ntasks", "nnodes", "runtime", "returncode", "exception.note"];
const format = fields.map((field) => `{${field}}`).join("\t");

/** The jobs of a Flux instance. */
export class FluxJobs extends FluxSession implements JobQueue {
  readonly needsInputEverywhere = true;

  async submit(
    job: StandingJob,
    onId: (id: string) => void,
    read?: ReadOptions,
  ): Promise<JobResult | undefined> {
    const submitted = submitJob(this, job).then((id) => (onId(id), id));
    const [, result] = await awaitAll([submitted, read && new JobReader(this, submitted, read).read()]);
    if (result) await removeInput(this, job);
    return result;
  }

  read(id: string, options: ReadOptions): Promise<unknown> {
    return new JobReader(this, id, options).read();
  }

  async cancel(id: string): Promise<void> {
    await this.run(["flux", "cancel", "--", id]);
  }

  async list(signal?: AbortSignal): Promise<ListedJob[]> {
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
    const lines = (await this.run(words, signal)).split("\n").filter(Boolean);
    return lines.map((line) => {
      const [id = "", name = "", state = "", tasks = "", pods = "", seconds, code = "", note = ""] =
        line.split("\t");
      // The code of a job that was cut short is that of a task which Flux killed, so the cause is shown in its place.
      const result = note.replace(/^-$/, "") || (code && `exit code ${code}`);
      return { id, name, state, tasks, pods, seconds: Number(seconds), result };
    });
  }

  async hasActiveJobs(): Promise<boolean> {
    return !!(await this.run(["flux", "jobs", "-c", "1", "-no", "{id}"])).trim();
  }
}
