import { spawn, spawnSync } from "node:child_process";
import { randomInt } from "node:crypto";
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
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { expect, onTestFinished } from "vitest";
import { entrypointConfigMap } from "../../src/minicluster/controller/children/entrypoint.ts";
import { parseReport } from "../../src/protocol/report.ts";
import { planOf } from "./plans.ts";

/** The folder with the agent's files. Another can stand in for it, with a host that is emulated or has sanitizers. */
export const agentFolder = resolve(process.env.MUSTER_TEST_AGENT ?? "build/agent");

/** Whether another host stands in for the usual one. Its memory then says nothing of the agent's. */
export const isHostReplaced = !!process.env.MUSTER_TEST_AGENT;

/** The agent's script, on a clock that also counts the milliseconds in a file. It looks at that file often. */
const withSkippingClock = (file) => `{
  const { now, awaitEvents } = host;
  const file = host.open(${JSON.stringify(file)}, "r");
  let skipped = 0;
  host.now = () => now() + skipped;
  host.awaitEvents = (poller, timeout) => {
    const events = awaitEvents(poller, Math.min(timeout, 20));
    skipped = Number(String.fromCharCode(...host.read(file, 20, 0))) || skipped;
    return events;
  };
}
${readFileSync(join(agentFolder, "agent.js"), "latin1")}`;

/** The processes whose environment holds this text. A pod's processes are in several sessions. */
function processesWith(text) {
  return readdirSync("/proc").filter((pid) => {
    try {
      return readFileSync(`/proc/${pid}/environ`, "utf8").includes(text);
    } catch {
      return false;
    }
  });
}

/** A port that nothing listens on. It is below the range from which the kernel picks those of outgoing connections. */
export async function freePort() {
  const server = createServer().listen(randomInt(10_000, 20_000));
  const isFree = await once(server, "listening").then(
    () => true,
    () => false,
  );
  const port = server.address()?.port;
  await new Promise((closed) => server.close(closed));
  return isFree ? port : freePort();
}

/**
 * Runs one container of a MiniCluster on this machine, in a temporary folder, with the real agent. The runtime is `plain`
 * unless `spec` names another. `settings` replaces the agent's settings, `files` adds to the files beside it, `annotations`
 * are the pod's, and `script` is the container's first script, with its `args`. `prefix` goes before that script's command.
 * With `canSkip`, the pod's `skip` moves the agent's clock forward.
 */
export function startPod(
  main,
  {
    spec,
    index = 0,
    env,
    settings,
    files,
    annotations,
    script = "wait-0.sh",
    args: words = [],
    prefix = [],
    canSkip,
  } = {},
) {
  const folder = mkdtempSync(join(tmpdir(), "muster-pod-"));
  const path = (name) => join(folder, name);
  const plan = planOf({ runtime: "plain", containers: [{ image: "app", ...main }], ...spec });
  const { data } = entrypointConfigMap(plan);
  const paths = {
    shared: path("shared"),
    home: folder,
    annotations: path("annotations"),
    hosts: path("hosts"),
    report: path("report"),
    script: path("script.sh"),
  };
  const own = {
    ...JSON.parse(data["settings.json"]),
    paths,
    probePort: 0,
    linkPort: 0,
    leadName: "127.0.0.1",
    ...settings,
  };
  for (const name of ["scripts", "shared", "annotations"]) mkdirSync(path(name));
  for (const [name, text] of Object.entries({
    ...data,
    "settings.json": JSON.stringify(own),
    key: "the job's key",
    ...files,
  }))
    writeFileSync(path(`scripts/${name}`), text, { mode: 0o755 });
  writeFileSync(path("hosts"), "");
  let skipped = 0;
  const skip = (milliseconds) => writeFileSync(path("skipped"), String((skipped += milliseconds)));
  if (canSkip) {
    skip(0);
    writeFileSync(path("scripts/agent.js"), withSkippingClock(path("skipped")), "latin1");
  }
  for (const name of readdirSync(agentFolder))
    if (!(canSkip && name === "agent.js")) symlinkSync(join(agentFolder, name), path(`scripts/${name}`));
  for (const [name, text] of Object.entries({ "lead-ip": "127.0.0.1", ...annotations }))
    writeFileSync(path(`annotations/${name}`), text);

  const log = openSync(path("log"), "a");
  const environment = {
    PATH: process.env.PATH,
    HOME: folder,
    JOB_COMPLETION_INDEX: String(index),
    MUSTER_POD_NAME: `c-${index}`,
    MUSTER_POD_IP: "127.0.0.1",
    MUSTER_NODE_NAME: "node",
    MUSTER_TEST_POD: folder,
    ...env,
  };
  const [command, ...args] = [...prefix, "/bin/sh", path(`scripts/${script}`), ...words];
  const child = spawn(command, args, {
    cwd: folder,
    env: environment,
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
  /** Kills all of the pod at once, as when its node fails. */
  const kill = () => {
    // A container's processes end together, so the agent must start no other while they are listed.
    child.kill("SIGSTOP");
    const pids = [String(child.pid), ...processesWith(`MUSTER_TEST_POD=${folder}\0`)];
    spawnSync("bash", ["-c", 'kill -KILL "$@"', "-", ...pids]);
  };
  onTestFinished(() => {
    if (child.exitCode === null && !child.signalCode) child.kill("SIGKILL");
    spawnSync("bash", ["-c", 'kill -KILL "$@"', "-", ...processesWith(`MUSTER_TEST_POD=${folder}\0`)]);
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  });
  const has = (name) => existsSync(path(name));
  return {
    child,
    done,
    path,
    read,
    has,
    kill,
    skip,
    /** The most memory that the agent has had, in MiB. */
    peakMemory: () =>
      Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, "utf8"))[1]) / 1024,
    until: (name) => expect.poll(() => has(name), { timeout: 20_000, interval: 10 }).toBe(true),
    stop: () => (child.kill("SIGTERM"), done),
    /** Starts one of the agent's commands, as an exec in the container would. */
    exec: (...words) =>
      spawn("/bin/sh", [path("scripts/agent"), ...words], { cwd: folder, env: environment }),
  };
}

/** Runs a container to its end, and resolves with its exit code, log and report. */
export function runPod(main, options) {
  return startPod(main, options).done;
}

/** Resolves with a function that starts the pod of a rank. All pods are of one MiniCluster, whose lead is on the loopback. */
export async function localCluster(main, spec, shared = {}) {
  const linkPort = await freePort();
  return (index, options = {}) =>
    startPod(main, {
      ...shared,
      ...options,
      index,
      spec: { size: 2, ...spec },
      settings: { linkPort, ...shared.settings, ...options.settings },
    });
}
