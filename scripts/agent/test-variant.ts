// Runs the agent's tests on another host: node scripts/run.js scripts/agent/test-variant.ts sanitized|arm64 [TEST...]
import { spawnSync } from "node:child_process";
import { chmodSync, cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { machine, tmpdir } from "node:os";
import { join } from "node:path";
import { writeEmulatedHost, writeSanitizedHost } from "./variants.ts";

const [variant, ...chosen] = process.argv.slice(2);
if (variant !== "sanitized" && variant !== "arm64") throw new Error("the variant must be sanitized or arm64");

const folder = mkdtempSync(join(tmpdir(), "muster-variant-"));
const [agentFolder, reportFolder] = [join(folder, "agent"), join(folder, "reports")];
try {
  cpSync("build/agent", agentFolder, { recursive: true });
  mkdirSync(reportFolder);
  // Some tests run the agent as another user.
  chmodSync(folder, 0o755);
  chmodSync(reportFolder, 0o1777);
  const host = join(agentFolder, `host-${machine()}`);
  if (variant === "sanitized") await writeSanitizedHost(host, reportFolder);
  else await writeEmulatedHost(host, "build/agent/host-aarch64");

  // The simulation runs no host.
  const tests = chosen.length > 0 ? chosen : ["test/agent", "--exclude=test/agent/simulation.test.ts"];
  const { status } = spawnSync("npx", ["vitest", "run", "--project=unit", "--testTimeout=120000", ...tests], {
    stdio: "inherit",
    env: { ...process.env, MUSTER_TEST_AGENT: agentFolder },
  });
  // A test may pass although one of its processes has died of a sanitizer's finding.
  const reports = readdirSync(reportFolder).map((name) => readFileSync(join(reportFolder, name), "utf8"));
  for (const report of reports.slice(0, 5)) console.error(report);
  if (reports.length > 0) console.error(`The sanitizers wrote ${reports.length} reports.`);
  process.exitCode = status === 0 && reports.length === 0 ? 0 : 1;
} finally {
  rmSync(folder, { recursive: true, force: true });
}
