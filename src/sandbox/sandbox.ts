import { existsSync, statfsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join, resolve } from "node:path";
import { awaitAll } from "../controller/await-all.ts";
import { installCrds } from "../install/crds.ts";
import { pause } from "../kube/backoff.ts";
import { Client } from "../kube/client.ts";
import { messageOf } from "../kube/errors.ts";
import { boot } from "./boot.ts";
import { removeCgroup } from "./cgroups.ts";
import { importArchive, importOciLayout } from "./containerd.ts";
import { type Image, writeOciLayout } from "./images/archive.ts";
import { buildImages } from "./images/catalog.ts";
import { type Host, SandboxError, stateFolder } from "./layout.ts";
import { installPrograms } from "./programs.ts";
import { apiServerReady, nodeReady } from "./readiness.ts";
import { checkRequirements } from "./requirements.ts";
import { isRunning, readState, type State, writeState } from "./state.ts";
import { withFileLock } from "./store.ts";

export interface UpOptions {
  dnsCacheSeconds?: number;
  clusterDomain?: string;
}

export interface SandboxStatus {
  name: string;
  kubeconfig: string;
  kubectlFolder: string;
  logs: string;
  clusterDomain: string;
  dnsCacheSeconds: number;
  images: string[];
}

const overlayMagic = 0x794c7630;

/** A throw-away single-node Kubernetes. */
export class Sandbox {
  readonly #folder: string;

  constructor(
    private readonly host: Host,
    readonly name: string,
  ) {
    this.#folder = stateFolder(host, name);
  }

  /** Returns `undefined` unless the sandbox is up and ready. */
  status(): SandboxStatus | undefined {
    const state = readState(this.#folder);
    return isRunning(state) && state.images ? this.#describe(state) : undefined;
  }

  /** Boots the sandbox, unless it is up already. */
  async up(options: UpOptions = {}): Promise<SandboxStatus> {
    checkRequirements(this.host);
    return withFileLock(`${this.#folder}.lock`, async () => {
      const running = this.status();
      if (running) return this.#requireSameOptions(running, options);
      await this.#remove();
      try {
        return this.#describe(await this.#start(options));
      } catch (error) {
        await this.#remove();
        throw error;
      }
    });
  }

  /**
   * Stops the sandbox and removes its files and cgroups. Resolves with false if there was nothing to remove.
   */
  async down(): Promise<boolean> {
    if (!existsSync(this.#folder)) return false;
    await withFileLock(`${this.#folder}.lock`, () => this.#remove());
    return true;
  }

  async load(archive: string): Promise<string[]> {
    const state = readState(this.#folder);
    if (!isRunning(state)) throw this.notUp();
    if (!existsSync(archive)) throw new SandboxError(`${archive}: no such file`);
    const names = await importArchive(state, resolve(archive)).catch((cause: unknown) => {
      const reason = messageOf(cause).split("\n").at(-1);
      throw new SandboxError(`${archive} is not an image archive, as \`docker save\` writes: ${reason}`, {
        cause,
      });
    });
    if (names.length === 0) throw new SandboxError(`${archive} holds no tagged image`);
    writeState({ ...state, images: [...new Set([...(state.images ?? []), ...names])] });
    return names;
  }

  /** Builds an optional image, such as Infinispan's, and imports it into the running sandbox. */
  async add(build: (host: Host) => Promise<Image>): Promise<void> {
    const image = await build(this.host);
    const folder = await writeOciLayout(this.host, [image]);
    await withFileLock(`${this.#folder}.lock`, async () => {
      const state = readState(this.#folder);
      if (!isRunning(state)) throw this.notUp();
      await importOciLayout(state, folder);
      writeState({ ...state, images: [...new Set([...(state.images ?? []), image.name])] });
    });
  }

  notUp(): SandboxError {
    const flag = this.name === "default" ? "" : ` --name ${this.name}`;
    return new SandboxError(
      `the sandbox "${this.name}" is not up; start it with \`muster sandbox up${flag}\``,
    );
  }

  #requireSameOptions(running: SandboxStatus, options: UpOptions): SandboxStatus {
    const { dnsCacheSeconds = running.dnsCacheSeconds, clusterDomain = running.clusterDomain } = options;
    if (dnsCacheSeconds === running.dnsCacheSeconds && clusterDomain === running.clusterDomain)
      return running;
    throw new SandboxError(`the sandbox "${this.name}" is up with other DNS settings; take it down first`);
  }

  async #start({ dnsCacheSeconds = 0, clusterDomain = "cluster.local" }: UpOptions): Promise<State> {
    const [programs, images] = await awaitAll([installPrograms(this.host), buildImages(this.host)]);
    this.host.progress("Booting the sandbox");
    // overlayfs cannot be used on top of overlayfs, which is where the cache is when Muster runs in a
    // container.
    const snapshotter = statfsSync(this.host.cache).type === overlayMagic ? "native" : "overlayfs";
    const state = await boot({ folder: this.#folder, programs, clusterDomain, dnsCacheSeconds, snapshotter });
    const client = Client.connect({ kubeconfig: join(this.#folder, "kubeconfig"), env: {} });
    const startCluster = async (): Promise<void> => {
      await apiServerReady(state, client);
      await awaitAll([installCrds(client, {}), nodeReady(state, client)]);
    };
    await awaitAll([startCluster(), importOciLayout(state, images.folder)]).finally(() => client.close());
    const ready = { ...state, images: images.names };
    writeState(ready);
    return ready;
  }

  async #remove(): Promise<void> {
    const state = readState(this.#folder);
    if (isRunning(state)) process.kill(state.keeper.pid, "SIGKILL");
    // A cgroup can be removed only when the kernel has ended all its processes. Their mounts go with them.
    for (const deadline = Date.now() + 60_000; ; await pause(50)) {
      try {
        state?.cgroups.forEach(removeCgroup);
        break;
      } catch (cause) {
        if (Date.now() > deadline)
          throw new SandboxError(`the sandbox will not stop: ${messageOf(cause)}`, { cause });
      }
    }
    await rm(this.#folder, { recursive: true, force: true });
  }

  #describe({ settings, images = [] }: State): SandboxStatus {
    const { folder, programs, clusterDomain, dnsCacheSeconds } = settings;
    const paths = { kubeconfig: join(folder, "kubeconfig"), kubectlFolder: programs.kubectlFolder };
    return { name: this.name, ...paths, logs: join(folder, "logs"), clusterDomain, dnsCacheSeconds, images };
  }
}
