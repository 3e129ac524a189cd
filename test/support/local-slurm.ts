import { cpSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { sweeper } from "../../src/kinds.ts";
import { sbatchManifest } from "../../src/minicluster/cli/commands/sbatch/manifest.ts";
import { readCommandLine } from "../../src/minicluster/cli/commands/sbatch/settings.ts";
import { merge } from "../../src/minicluster/plan/merge.ts";
import { writeTree } from "./desk.ts";
import { localCluster } from "./local-pod.ts";
import { folderWith } from "./local-transfer.ts";

export const jobId = 7_654_321;

/** What `muster sbatch` would submit from a folder: the spec of the job, and for an array the variables of each of its jobs. */
function submissionFrom(directory, { args, variables = {}, input }) {
  const [file] = readCommandLine(args).rest;
  const submission = {
    words: ["--image=app", ...args],
    variables,
    directory,
    ...{ user: "root", host: "login", home: "/root" },
    isFolder: existsSync,
    script: file ? readFileSync(join(directory, file), "utf8") : input,
  };
  const { spec } = sbatchManifest(submission, jobId, sweeper);
  if (!spec.actions) return { spec, points: [{}] };
  const [{ minicluster, matrix }] = spec.actions;
  return { spec: minicluster, points: matrix[0].values.map((value) => ({ [matrix[0].name]: value })) };
}

/**
 * Starts the pods of a Slurm job on this machine, under the name `c`. Each has a host name, a hosts file and processes of
 * its own, and sees its own copy of `directory` there, which the test finds in the pod's folder `own`. The folder `$SEEN`
 * is the same for all, and `profiles` are the files of /etc/profile.d. Resolves with the pods, and a function that starts the pod of a rank again.
 */
async function startSlurmJob(
  directory,
  { containers: [main], ...spec },
  { env, profiles = {}, ...options } = {},
) {
  const seen = folderWith({});
  writeTree(join(seen, "profile.d"), profiles);
  writeFileSync(join(seen, "resolve-only-files"), "hosts: files\npasswd: files\ngroup: files\n");
  const setUp = `cp -a ${directory} own; mount --rbind own ${directory}; hostname $MUSTER_POD_NAME
mount --bind ${seen}/profile.d /etc/profile.d; mount --bind hosts /etc/hosts; mount --bind ${seen}/resolve-only-files /etc/nsswitch.conf
exec setpriv --bounding-set=-all --inh-caps=-all "$@"`;
  const unshare = ["unshare", "--map-root-user", "--mount", "--uts", "--pid", "--fork", "--mount-proc"];
  const start = await localCluster(
    { ...main, useEntrypoint: false },
    { ...spec, transfer: undefined },
    {
      prefix: [...unshare, "sh", "-ec", setUp, "-"],
      env: { PATH: "/usr/sbin:/usr/bin:/sbin:/bin", SEEN: seen, ...main.environment, ...env },
      ...options,
    },
  );
  const pods = Array.from({ length: spec.size }, (_, rank) => start(rank));
  return { pods, lead: pods[0], start, seen };
}

/** As `startSlurmJob`, for a script's text. `main` is merged into its container. */
export function startScript(text, { main, ...options } = {}) {
  const directory = folderWith({ "job.sh": `#!/bin/bash\n${text}\n` });
  const { spec } = submissionFrom(directory, { args: ["job.sh"] });
  return startSlurmJob(directory, { ...spec, containers: [merge(spec.containers[0], main ?? {})] }, options);
}

/** Runs a submission to its end, and puts what it made in the folder. Resolves with the highest exit code. */
export async function runSubmission(directory, submission) {
  const { spec, points } = submissionFrom(directory, submission);
  const jobs = [];
  for (const env of points) {
    const { lead } = await startSlurmJob(directory, spec, { env });
    jobs.push({ ...(await lead.done), own: lead.path("own") });
  }
  for (const { own } of jobs) cpSync(own, directory, { recursive: true });
  return { ...jobs[0], code: Math.max(...jobs.map(({ report }) => report.exitCode ?? 1)) };
}
