import type { Container } from "../container.ts";
import type { Change } from "../decide/ledger.ts";
import { exists, makeFolders } from "../system/files.ts";
import { host, isSystemError } from "../system/host.ts";
import { Channel, ChannelEnded } from "./channel.ts";
import { SharedFolder } from "./folder.ts";
import { WorkersCopies } from "./handed.ts";
import type { Scope } from "./messages.ts";
import { Placement } from "./placing.ts";
import { sendFiles } from "./sending.ts";

/** A worker's sharer. It answers the lead's, and lives as long as the pod, so that it knows what earlier attempts did. */
export class WorkerSharer {
  #state: { folder: SharedFolder; copies: WorkersCopies } | undefined;

  constructor(private readonly container: Container) {}

  /** Serves one channel after another. */
  async run(): Promise<void> {
    for (let channel; (channel = await Channel.open(this.container.socketPath)); channel.close()) {
      try {
        for (;;) await this.#answer(channel);
      } catch (error) {
        if (!(error instanceof ChannelEnded)) throw error;
      }
    }
  }

  async #answer(channel: Channel): Promise<void> {
    const message = await channel.receive<"admit" | "look" | "want" | "settle" | "give", unknown>();
    if (message.type === "admit") return this.#admit(channel, message.scope, message.marker);
    const { folder, copies } = this.#state!;
    switch (message.type) {
      case "look":
        return channel.send({ type: "changes" }, folder.look());
      case "want":
        return sendFiles(channel, folder, message.list as string[]);
      case "settle":
        for (const path of message.list as string[]) folder.settle(path);
        copies.add(message.list as string[]);
        return channel.send({ type: "settled" });
      case "give": {
        const changes = message.list as Change[];
        const { made, denied } = await new Placement(folder, channel).run(changes);
        copies.add(made);
        const held = changes.flatMap(({ path }) => (made.has(path) || denied.has(path) ? [] : path));
        return channel.send({ type: "given", denied: denied.values().next().value }, held);
      }
    }
  }

  /** What the folder holds now is where the attempt starts from, so no change before it can clash. */
  async #admit(channel: Channel, scope: Scope, marker: string | undefined): Promise<void> {
    const seesMarker = !!marker && exists(`${scope.root}/${marker}`);
    try {
      if (!seesMarker) this.#enter(scope);
    } catch (error) {
      if (!isSystemError(error)) throw error;
      return channel.send({ type: "admitted", seesMarker, problem: error.message });
    }
    const touched = [...(this.#state?.folder.touched ?? [])];
    const problem = this.#state || seesMarker ? undefined : "it is a link to /";
    return channel.send({ type: "admitted", seesMarker, problem }, touched);
  }

  #enter(scope: Scope): void {
    makeFolders(scope.root);
    host.chdir(scope.root);
    const root = host.realpath(".");
    if (this.#state?.folder.root === root) return this.#state.folder.settleAll();
    const folder = root === "/" ? undefined : new SharedFolder({ ...scope, root });
    this.#state = folder && { folder, copies: new WorkersCopies(this.container, folder) };
  }
}
