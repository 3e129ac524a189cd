import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import {
  closeSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  openSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { entrypointConfigMap } from "../../src/minicluster/controller/children/entrypoint.ts";
import { parseReport } from "../../src/minicluster/pod/report.ts";
import launcher from "./fake-launcher.sh";
import { planOf } from "./plans.ts";

const fakeRuntime = { scripts: { "launcher.sh": launcher }, settings: {} };

/** The processes whose environment holds this text. A pod's processes are in several process groups. */
function processesWith(text) {
  return readdirSync("/proc").filter((pid) => {
    try {
      return readFileSync(`/proc/${pid}/environ`, "utf8").includes(text);
    } catch {
      return false;
    }
  });
}

/**
 * Runs one container of a MiniCluster on this machine, in a temporary folder, with the real in-pod scripts and a fake
 * launcher. `settings` replaces settings by name, `files` adds to the scripts, and `script` is the container's first script.
 */
export function startPod(
  main,
  { spec, index = 0, env, settings, runtime, files, script = "wait-0.sh" } = {},
) {
  const folder = mkdtempSync(join(tmpdir(), "muster-pod-"));
  const path = (name) => join(folder, name);
  const plan = planOf({ containers: [{ image: "app", ...main }], ...spec });
  const { data } = entrypointConfigMap({ ...plan, runtime: { ...fakeRuntime, ...runtime } });
  const moved = {
    base: path("shared"),
    facts: folder,
    reportFile: path("report"),
    scriptFile: path("script.sh"),
  };
  for (const [name, value] of Object.entries({ ...moved, ...settings })) data[`setting.${name}`] = value;
  for (const name of ["scripts", "shared"]) mkdirSync(path(name));
  for (const [name, text] of Object.entries({ ...data, ...files }))
    writeFileSync(path(`scripts/${name}`), text);

  const log = openSync(path("log"), "a");
  const child = spawn("bash", [path(`scripts/${script}`)], {
    cwd: folder,
    env: {
      PATH: process.env.PATH,
      HOME: folder,
      JOB_COMPLETION_INDEX: String(index),
      MUSTER_POD_NAME: `c-${index}`,
      MUSTER_NODE_NAME: "node",
      ...env,
    },
    stdio: ["ignore", log, log],
    detached: true,
  });
  closeSync(log);
  const read = (name) => (existsSync(path(name)) ? readFileSync(path(name), "utf8") : "");
  const done = once(child, "exit").then(([code]) => ({
    code,
    log: read("log"),
    report: parseReport(read("report")),
  }));
  // A container's other processes end with its first one.
  onTestFinished(() => {
    spawnSync("bash", ["-c", 'kill -KILL "$@"', "-", ...processesWith(`HOME=${folder}\0`)]);
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  });
  const has = (name) => existsSync(path(name));
  return {
    done,
    path,
    read,
    has,
    until: (name) => expect.poll(() => has(name), { timeout: 20_000, interval: 10 }).toBe(true),
    stop: () => (child.kill("SIGTERM"), done),
  };
}

/** Runs a container to its end, and resolves with its exit code, log and report. */
export function runPod(main, options) {
  return startPod(main, options).done;
}
