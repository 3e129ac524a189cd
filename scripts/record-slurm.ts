// Usage: npm run record:slurm [NAME...]
// Runs the job scripts of test/slurm/scripts under a real Slurm, and writes their answers. See test/slurm/cases.ts.
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { answerOf, type Case, listCases, prepareFolder } from "../test/slurm/cases.ts";
import { type RealSlurm, startRealSlurm } from "../test/slurm/real-slurm.ts";

/** Each cluster runs one job at a time, so that the job gets the first nodes. `sbatch --wait` mostly sleeps. */
const clusters = 6;
const limitSeconds = 240;

async function answerUnder(slurm: RealSlurm, jobCase: Case): Promise<string> {
  const folder = mkdtempSync(join(tmpdir(), "muster-slurm-"));
  try {
    prepareFolder(jobCase, folder);
    const { code, stdout, stderr } = await slurm.run(
      ["timeout", "--verbose", `${limitSeconds}`, "sbatch", "--wait", "--parsable", ...jobCase.args],
      { cwd: folder, variables: jobCase.variables, input: jobCase.input },
    );
    const jobId = stdout.trim();
    if (!/^\d+$/.test(jobId)) throw new Error(`Slurm refused ${jobCase.name}: ${stderr.trim()}`);
    if (stderr.includes("timeout: "))
      throw new Error(`${jobCase.name} did not end in ${limitSeconds} seconds.`);
    // A job's nodes stay busy for a moment after it has ended.
    await slurm.run(["sh", "-ec", 'while [ -n "$(squeue --noheader)" ]; do sleep 0.1; done']);
    return answerOf(jobCase, { folder, jobId, code });
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** Takes cases from a queue that it shares with the other clusters, until none is left. */
async function recordFrom(queue: Case[]): Promise<void> {
  const slurm = await startRealSlurm();
  try {
    for (let next = queue.shift(); next; next = queue.shift()) {
      const answer = await answerUnder(slurm, next);
      const before = existsSync(next.answerFile) ? readFileSync(next.answerFile, "utf8") : undefined;
      writeFileSync(next.answerFile, answer);
      console.log(`${next.name}: ${before === undefined ? "new" : before === answer ? "same" : "changed"}`);
    }
  } finally {
    await slurm.stop();
  }
}

const names = process.argv.slice(2);
const cases = listCases();
const unknown = names.filter((name) => !cases.some((jobCase) => jobCase.name === name));
if (unknown.length > 0) {
  console.error(`test/slurm/scripts has no case named ${unknown.join(" or ")}.`);
  process.exit(2);
}

const queue = cases.filter(({ name }) => names.length === 0 || names.includes(name));
const results = await Promise.allSettled(queue.slice(0, clusters).map(() => recordFrom(queue)));
const failures = results.flatMap((result) =>
  result.status === "rejected" ? [(result.reason as Error).message] : [],
);
for (const message of new Set(failures)) console.error(message);
if (failures.length > 0) process.exitCode = 1;
