import type { Client } from "../../../../kube/client.ts";
import { type ExecOptions, type ExecResult, exec } from "../../../../kube/exec.ts";
import type { Pod } from "../../../../kube/objects.ts";
import { shellPrefixOf } from "../../../api/exec.ts";
import type { StoredMiniCluster } from "../../../api/minicluster.ts";

/** Runs Flux's commands in the lead of a MiniCluster. */
export class FluxSession {
  constructor(
    readonly client: Client,
    readonly cluster: StoredMiniCluster,
    readonly lead: Pod,
  ) {}

  exec(words: string[], options: Omit<ExecOptions, "container" | "command">): Promise<ExecResult> {
    const command = [...shellPrefixOf(this.cluster), ...words];
    return exec(this.client, this.lead, { container: this.cluster.metadata.name, command, ...options });
  }

  /** Resolves with a command's output, or throws with its error. */
  async run(words: string[], signal?: AbortSignal): Promise<string> {
    const [stdout, stderr]: [Buffer[], Buffer[]] = [[], []];
    const streams = {
      onStdout: (data: Buffer) => stdout.push(data),
      onStderr: (data: Buffer) => stderr.push(data),
    };
    const result = await this.exec(words, { ...streams, signal });
    if (result.outcome !== "exited") throw new Error(result.message);
    if (result.exitCode !== 0)
      throw new Error(
        Buffer.concat(stderr).toString().trim() || `the command exited with ${result.exitCode}`,
      );
    return Buffer.concat(stdout).toString();
  }
}
