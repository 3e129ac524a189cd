import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { isatty } from "node:tty";
import { messageOf } from "./errors.ts";

/** The `exec` field of a kubeconfig's user. */
export interface PluginConfig {
  apiVersion?: string;
  command: string;
  args?: string[] | null;
  env?: { name: string; value: string }[] | null;
  installHint?: string;
  interactiveMode?: "Never" | "IfAvailable" | "Always";
  provideClusterInfo?: boolean;
}

/** The status of the `ExecCredential` that a plugin prints. */
interface Credential {
  token?: string;
  clientCertificateData?: string;
  clientKeyData?: string;
  expirationTimestamp?: string;
}

/**
 * Runs a kubeconfig's credential plugin as kubectl does. KubeConfig's own runner gives a plugin no terminal
 * and no `KUBERNETES_EXEC_INFO`, so one that prompts would wait for ever.
 */
export class CredentialPlugin {
  #credential?: Credential;
  #running?: Promise<Credential>;

  constructor(
    private readonly config: PluginConfig,
    private readonly env: NodeJS.ProcessEnv,
  ) {}

  /**
   * The plugin runs again only when its credential has expired or was refused, since each run may prompt.
   * `cluster` is what a plugin with `provideClusterInfo` is told.
   */
  async credential(cluster: object): Promise<Credential> {
    const hasExpired = Date.parse(this.#credential?.expirationTimestamp ?? "") <= Date.now();
    if (this.#credential && !hasExpired) return this.#credential;
    this.#running ??= this.#run(cluster).finally(() => (this.#running = undefined));
    return (this.#credential = await this.#running);
  }

  forget(): void {
    this.#credential = undefined;
  }

  async #run(cluster: object): Promise<Credential> {
    const { apiVersion, command, interactiveMode, provideClusterInfo } = this.config;
    const interactive = interactiveMode !== "Never" && isatty(0);
    if (interactiveMode === "Always" && !interactive)
      throw new Error(`${command} needs a terminal, and standard input is not one`);
    const spec = { interactive, cluster: provideClusterInfo ? cluster : undefined };
    const output = await this.#outputOf({ apiVersion, kind: "ExecCredential", spec }, interactive);
    const { status } = JSON.parse(output) as { status?: Credential };
    if (!status?.token && !status?.clientCertificateData)
      throw new Error(`${command} printed neither a token nor a certificate`);
    return status;
  }

  async #outputOf(request: object, interactive: boolean): Promise<string> {
    const { command, args, env, installHint } = this.config;
    const added = Object.fromEntries((env ?? []).map(({ name, value }) => [name, value]));
    const child = spawn(command, args ?? [], {
      env: { ...this.env, ...added, KUBERNETES_EXEC_INFO: JSON.stringify(request) },
      stdio: interactive ? ["inherit", "pipe", "inherit"] : ["ignore", "pipe", "pipe"],
    });
    // A plugin with no terminal may still print an address at which to log in, and then wait.
    let errorOutput = "";
    child.stderr?.setEncoding("utf8").on("data", (chunk: string) => {
      errorOutput += chunk;
      process.stderr.write(chunk);
    });
    const closed = once(child, "close").catch((cause: unknown) => {
      throw new Error([messageOf(cause), installHint].filter(Boolean).join(": "), { cause });
    });
    const [output] = await Promise.all([child.stdout ? text(child.stdout) : "", closed]);
    if (child.exitCode === 0) return output;
    throw new Error(errorOutput || `${command} ended with ${child.exitCode ?? child.signalCode}`);
  }
}
