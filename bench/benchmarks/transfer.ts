import { createHash, randomBytes } from "node:crypto";
import { createReadStream } from "node:fs";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { pods } from "../../src/kube/resources.ts";
import { miniClusters } from "../../src/minicluster/api/minicluster.ts";
import { run } from "../../src/sandbox/commands.ts";
import { images } from "../../src/sandbox/layout.ts";
import { until } from "../async.ts";
import type { Settings } from "../benchmark.ts";
import { timed } from "../machine.ts";
import { thisBuild, withOperator } from "../operators.ts";
import { BenchSandbox, namespace } from "../sandbox.ts";

const mebibytes = 1024;

/** Makes a process print its peak memory as it exits. */
const reportMemory = `data:text/javascript,process.on("exit",()=>console.log(process.resourceUsage().maxRSS))`;

async function digestOf(path: string): Promise<string> {
  const hash = createHash("sha256");
  await pipeline(createReadStream(path), hash);
  return hash.digest("hex");
}

/** The two programs, in one sandbox, and the file that they copy. */
class Copier {
  peakMebibytes = 0;

  constructor(
    private readonly sandbox: BenchSandbox,
    private readonly file: string,
    private readonly digest: string,
  ) {}

  async muster(command: string, ...args: string[]): Promise<void> {
    const words = [thisBuild.program, command, "--kubeconfig", this.sandbox.status.kubeconfig, ...args];
    const output = await run(process.execPath, ["--import", reportMemory, ...words]);
    this.peakMebibytes = Math.max(this.peakMebibytes, Number(/(\d+)\s*$/.exec(output)?.[1]) / 1024);
  }

  kubectl(...args: string[]): Promise<string> {
    const { kubectlFolder, kubeconfig } = this.sandbox.status;
    const flags = ["--kubeconfig", kubeconfig, "--cache-dir", join(this.sandbox.folder, "kubectl-cache")];
    return run(join(kubectlFolder, "kubectl"), [...flags, ...args]);
  }

  /** Starts pods whose work waits for the file, and resolves with their names once their containers run. */
  async startPods(size: number, awaitsUpload: boolean): Promise<string[]> {
    const main = { image: images.mpi, args: ["sleep", "600"], workingDir: "/tmp" };
    const transfer = awaitsUpload ? { upload: true } : undefined;
    await this.sandbox.create(miniClusters, "copy", { runtime: "plain", size, transfer, containers: [main] });
    const running = async (): Promise<string[]> =>
      (await this.sandbox.client.list(pods, { namespace }))
        .filter(({ status }) => status?.phase === "Running")
        .map(({ metadata }) => metadata.name);
    await until(async () => (await running()).length === size, 200);
    return running();
  }

  async check(path: string): Promise<void> {
    if ((await digestOf(path)) !== this.digest)
      throw new Error(`${path} differs from the file that was sent`);
    await rm(path);
  }

  /** The seconds to copy the file into every pod, and back if there is only one. */
  async timeKubectl(size: number): Promise<{ up: number; down: number }> {
    const names = await this.startPods(size, false);
    const up = await timed(() =>
      Promise.all(names.map((name) => this.kubectl("cp", this.file, `${name}:/tmp/data`))),
    );
    const back = `${this.file}.back`;
    const down =
      size > 1 ? 0 : await timed(() => this.kubectl("cp", "--retries=5", `${names[0]}:/tmp/data`, back));
    if (size === 1) await this.check(back);
    await this.sandbox.cleanUp();
    return { up, down };
  }

  /** The same. The upload counts until the last pod has the file, and the download is from that pod. */
  async timeMuster(size: number): Promise<{ up: number; down: number }> {
    const names = await this.startPods(size, true);
    const awaitFile = "until [ -e /tmp/data ]; do sleep 0.1; done";
    const up = await timed(async () => {
      await this.muster("resume", "copy", "--upload", this.file);
      await Promise.all(
        names
          .slice(size === 1 ? 1 : 0)
          .map((name) => this.kubectl("exec", name, "--", "sh", "-c", awaitFile)),
      );
    });
    const back = `${this.file}.back`;
    const down = await timed(() => this.muster("cp", "--rank", String(size - 1), "copy:data", back));
    await this.check(back);
    await this.sandbox.cleanUp();
    return { up, down };
  }
}

/** Times 1 GiB of random bytes on its way into one pod and four, and back, beside `kubectl cp`. */
export async function transferRate({ rounds, record }: Settings): Promise<void> {
  const sandbox = await BenchSandbox.boot();
  const folder = await mkdtemp(join(tmpdir(), "muster-bench-"));
  const file = join(folder, "data");
  function* content(): Generator<Buffer> {
    for (let count = 0; count < mebibytes; count++) yield randomBytes(2 ** 20);
  }
  await writeFile(file, content());
  const copier = new Copier(sandbox, file, await digestOf(file));
  const recordTimes = (size: number, subject: string, { up, down }: { up: number; down: number }): void => {
    record(size === 1 ? "1 GiB into 1 pod" : "1 GiB into 4 pods", subject, up);
    if (size > 1) return;
    record("1 GiB from 1 pod", subject, down);
    record("1 GiB there and back", subject, up + down);
  };
  await withOperator(sandbox, thisBuild, async () => {
    for (let round = 0; round < rounds; round++) {
      for (const size of [1, 4]) {
        recordTimes(size, "kubectl", await copier.timeKubectl(size));
        recordTimes(size, "Muster", await copier.timeMuster(size));
      }
      record("memory of the CLI for 1 GiB", "Muster", copier.peakMebibytes);
      copier.peakMebibytes = 0;
    }
  }).finally(() => rm(folder, { recursive: true }));
}
