import { jobIdLabel, type Sweeper } from "../../../../commands.ts";
import { arrayTaskVariable } from "../../../../protocol/slurm/job.ts";
import { seconds } from "../../../../terminal/options.ts";
import { merge } from "../../../plan/merge.ts";
import { type Draft, nameFor, newDraft, withFlags, withMain } from "../submit/manifest.ts";
import { submittedAsAnnotation } from "./dependency.ts";
import { folderLabel } from "./folder.ts";
import { type Job, readJob, type Submission } from "./job.ts";

export function submittedAs({ slurm }: Job): string {
  return `${slurm.user}/${slurm.name}`;
}

/** The MiniCluster of a job, or of each job of an array. `manifestOf` gives it its id. */
export function draftOf(job: Job): Draft {
  const { settings, layout, folder, environment, claims } = job;
  const work = { script: job.script, args: job.args };
  const flags = {
    name: nameFor(work, { script: job.slurm.name.replaceAll("/", "-") }),
    image: job.image,
    entrypoint: !settings.has("no-entrypoint"),
    runtime: "slurm",
    launcher: true,
    pods: layout.pods,
    tasks: layout.tasks,
    time: job.timeLimitSeconds,
    hold: settings.read("hold-failed", seconds),
    queue: settings.text("queue"),
    workdir: folder.workingDir,
    env: Object.keys(environment).length > 0 ? environment : undefined,
    claim: Object.keys(claims).length > 0 ? claims : undefined,
  };
  // Any user can write an empty volume, whatever the image has at that path.
  const volume = folder.local && folder.workingDir && { emptyDir: true, path: folder.workingDir };
  const draft = withMain(withFlags(newDraft(work, flags), work, flags), {
    resources: job.resources,
    volumes: volume ? { "submit-directory": volume } : undefined,
  });
  const isOnce = settings.last("requeue", "no-requeue")?.name === "no-requeue";
  return merge(draft, { spec: { backoffLimit: isOnce ? 0 : undefined, slurm: { jobId: 1, ...job.slurm } } });
}

/** The manifest to submit: the draft with its id, or for an array a sweep of it. */
export function manifestOf(job: Job, draft: Draft, id: number, sweeper: Sweeper): object {
  const { settings, caller, folder, array } = job;
  const metadata = {
    name: `${draft.metadata.name}-${id}`,
    labels: { [jobIdLabel]: String(id) },
    annotations: { [submittedAsAnnotation]: submittedAs(job) },
  };
  const work = merge(draft, { metadata, spec: { slurm: { jobId: id } } });
  const whole = {
    suspend: settings.has("hold") || undefined,
    transfer:
      folder.local && !settings.has("workspace") ? { folder: folderLabel(caller, folder.local) } : undefined,
  };
  if (!array) return merge(work, { spec: whole });
  const matrix = [{ name: arrayTaskVariable, values: array.indexes.map(String) }];
  return sweeper.manifestOf(work, { matrix, concurrency: array.concurrency, whole });
}

/** The manifest for a submission, as `--dry-run` prints it where there is no cluster. It does no I/O. */
export function sbatchManifest(submission: Submission, id: number, sweeper: Sweeper): object {
  const job = readJob(submission);
  return JSON.parse(JSON.stringify(manifestOf(job, draftOf(job), id, sweeper))) as object;
}
