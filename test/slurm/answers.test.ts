import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { jobId, runSubmission } from "../support/local-slurm.ts";
import { hasOwnMounts } from "../support/local-steps.ts";
import { folderWith } from "../support/local-transfer.ts";
import { answerOf, listCases } from "./cases.ts";
import { differences } from "./differences.ts";

describe.skipIf(!hasOwnMounts)("a job script gives the files and the exit code that real Slurm gives", () => {
  for (const script of listCases()) {
    const difference = differences[script.name];
    it(difference ? `${script.name}, but that ${difference.reason}` : script.name, async () => {
      const folder = folderWith(script.files);
      const { code, log } = await runSubmission(folder, script);
      const slurms = readFileSync(script.answerFile, "utf8");
      const expected = difference?.change(slurms) ?? slurms;
      expect(expected === slurms).toBe(!difference);
      expect(answerOf(script, { folder, jobId: String(jobId), code }), log).toBe(expected);
    });
  }
});
