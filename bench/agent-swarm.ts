import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import {
  closeSync,
  mkdirSync,
  mkdtempSync,
  openSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { type AddressInfo, createServer, Socket } from "node:net";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { spec as schema } from "../src/minicluster/api/minicluster.ts";
import { entrypointConfigMap } from "../src/minicluster/controller/children/entrypoint.ts";
import { planFor } from "../src/minicluster/plan/plan.ts";
import { parseReport, type Report } from "../src/protocol/report.ts";
import { fileNames, type Settings } from "../src/protocol/settings.ts";

/** Each pod sees only its own processes, as in a container, and all of them die with the `unshare`. */
export const isolation = ["--map-root-user", "--pid", "--mount-proc", "--kill-child"];

async function unusedPort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

/** The pods of one MiniCluster under `runtime: plain`, as real agents on this machine's loopback. */
export class Swarm {
  /** The tasks' working directory. */
  readonly folder = mkdtempSync(join(tmpdir(), "muster-swarm-"));
  /** The lead's log. It is a pipe, as in a container, so the lead is held back while this is paused. */
  readonly log: Socket;
  readonly #logPipe: number;
  readonly #pods = new Map<number, { child: ChildProcess; folder: string; exit: Promise<unknown> }>();
  readonly #files: Record<string, string>;
  #started = 0;

  static async open(size: number, script: string, agentFolder = resolve("build/agent")): Promise<Swarm> {
    return new Swarm(size, script, agentFolder, await unusedPort());
  }

  private constructor(
    size: number,
    script: string,
    private readonly agentFolder: string,
    private readonly linkPort: number,
  ) {
    const containers = [{ image: "app", args: ["sh", "-c", script] }];
    const spec = schema.parse({ runtime: "plain", size, containers, logging: { quiet: true } });
    const cluster = { metadata: { name: "c", namespace: "default" }, spec } as Parameters<typeof planFor>[0];
    this.#files = {
      ...entrypointConfigMap(planFor(cluster, {})).data,
      key: "the key",
      "lead-ip": "127.0.0.1",
    };
    execFileSync("mkfifo", [join(this.folder, "log")]);
    this.#logPipe = openSync(join(this.folder, "log"), "r+");
    this.log = new Socket({ fd: openSync(join(this.folder, "log"), "r+"), writable: false });
  }

  start(rank: number): void {
    const folder = join(this.folder, `pod-${this.#started++}`);
    const path = (name: string): string => join(folder, name);
    const paths = {
      shared: folder,
      home: folder,
      annotations: folder,
      report: path("report"),
      script: path("script"),
    };
    const given = JSON.parse(this.#files[fileNames.settings]!) as Settings;
    const settings = { ...given, paths, probePort: 0, linkPort: this.linkPort, leadName: "127.0.0.1" };
    mkdirSync(folder);
    for (const [name, text] of Object.entries({
      ...this.#files,
      [fileNames.settings]: JSON.stringify(settings),
    }))
      writeFileSync(path(name), text);
    for (const name of readdirSync(this.agentFolder)) symlinkSync(join(this.agentFolder, name), path(name));
    const output = rank === 0 ? this.#logPipe : "ignore";
    // In a cluster the lead does not compete with its workers for a CPU. No pod outlives this process.
    const prefix = ["-n", rank === 0 ? "0" : "19", "setpriv", "--pdeathsig", "KILL", "unshare", ...isolation];
    const child = spawn("nice", [...prefix, "/bin/sh", path("wait-0.sh")], {
      cwd: this.folder,
      env: {
        PATH: process.env.PATH,
        JOB_COMPLETION_INDEX: String(rank),
        MUSTER_POD_NAME: `c-${rank}`,
        MUSTER_POD_IP: "127.0.0.1",
      },
      stdio: ["ignore", output, output],
    });
    this.#pods.set(rank, { child, folder, exit: once(child, "exit") });
  }

  async kill(rank: number): Promise<void> {
    const { child, exit } = this.#pods.get(rank)!;
    child.kill("SIGKILL");
    await exit;
  }

  get hasLeadExited(): boolean {
    return this.#pods.get(0)!.child.exitCode !== null;
  }

  get report(): Report {
    return parseReport(readFileSync(join(this.#pods.get(0)!.folder, "report"), "utf8"));
  }

  /** What the lead's agent has used so far, without its task. It is unset once the agent has exited. */
  usage(): { cpuSeconds: number; peakMebibytes: number } | undefined {
    try {
      const { pid } = this.#pods.get(0)!.child;
      const agent = readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").trim();
      const peak = /VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${agent}/status`, "utf8"))![1];
      const nanoseconds = Number.parseInt(readFileSync(`/proc/${agent}/schedstat`, "utf8"), 10);
      return { cpuSeconds: nanoseconds / 1e9, peakMebibytes: Number(peak) / 1024 };
    } catch {
      return undefined;
    }
  }

  async close(): Promise<void> {
    await Promise.all([...this.#pods.keys()].map((rank) => this.kill(rank)));
    this.log.destroy();
    closeSync(this.#logPipe);
    rmSync(this.folder, { recursive: true, force: true, maxRetries: 5 });
  }
}
