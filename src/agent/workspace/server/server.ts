import { bytesOf } from "../../../protocol/bytes.ts";
import { largestFrame, type Message } from "../../../protocol/frames.ts";
import { fileNames, type ServerSettings } from "../../../protocol/settings.ts";
import { holdPrefix, WorkspaceError, workspaceVersion } from "../../../protocol/workspace/calls.ts";
import {
  type Greeting,
  receiveWhole,
  valueMessages,
  type WireMessage,
} from "../../../protocol/workspace/wire.ts";
import type { Container } from "../../container.ts";
import { ControlSocket } from "../../control-socket.ts";
import { encrypt } from "../../link/handshake.ts";
import { makeFolders, namesIn } from "../../system/files.ts";
import { errno, host, isSystemError, orNothing } from "../../system/host.ts";
import { after, every, now, onUncaughtError, until } from "../../system/loop.ts";
import { acceptAll, listenOnPort, Strangers } from "../../system/network.ts";
import { exitWith, onSignal } from "../../system/processes.ts";
import { Connection } from "../../system/stream.ts";
import { type Handlers, Raw, Store } from "./store.ts";

type Caller = Connection<WireMessage, WireMessage>;

/** A caller may take this long over a large file's digest. After that it is taken to be on a node that is lost. */
const silenceMs = 600_000;
/** The pods of a node that is drained are all told to stop at once, and the jobs' have their last files to store. */
const lingerMs = 45_000;
const garbageMs = 60_000;
const openFiles = 7;

function refusalFor(error: unknown): WireMessage {
  const { message } = error as Error;
  if (error instanceof WorkspaceError) return { type: "refusal", kind: error.kind, message };
  return {
    type: "refusal",
    kind: isSystemError(error, errno.ENOSPC, errno.EDQUOT) ? "full" : "failed",
    message,
  };
}

function answersTo(handlers: Handlers, call: WireMessage, value: unknown): WireMessage[] {
  try {
    if (call.type !== "call" || !Object.hasOwn(handlers, call.name)) throw new Error("it knows no such call");
    const result = handlers[call.name](value as never, call.bytes!);
    const { json = "", bytes } =
      result instanceof Raw ? result.content : { json: JSON.stringify(result), bytes: undefined };
    return [...valueMessages(json), { type: "answer", bytes }];
  } catch (error) {
    return [refusalFor(error)];
  }
}

async function receiveChecked(caller: Caller): Promise<WireMessage | undefined> {
  const cancel = after(silenceMs, () => caller.close());
  const message = await caller.receive().finally(cancel);
  return message?.crc === undefined || host.crc32(message.bytes!) === message.crc ? message : undefined;
}

/** The first process of a workspace's pod. */
class Server {
  #callers = 0;
  #leftAt = now();

  constructor(
    private readonly container: Container,
    private readonly settings: ServerSettings,
    private readonly store: Store,
  ) {}

  listen(): void {
    const { container } = this;
    const key = bytesOf(container.readFile(fileNames.key)!);
    const strangers = new Strangers(1024, 10_000);
    void acceptAll(listenOnPort(this.settings.port), (stream) => {
      const caller = new Connection<Message, Message>(stream);
      void strangers
        .admit(stream, () => encrypt(caller, key, "lead").then(() => caller.receive()))
        .then((greeting) =>
          greeting?.type === "workspace" ? this.#serve(greeting as Greeting, caller as Caller) : undefined,
        )
        .finally(() => caller.end(10_000));
    });
    makeFolders(container.stateFolder);
    new ControlSocket(container.socketPath).serve<Greeting, WireMessage, WireMessage>(
      "workspace",
      (greeting, caller) => this.#serve(greeting, caller),
    );
  }

  get isIdle(): boolean {
    return this.#callers === 0;
  }

  /** Whether nobody has called for a while, and every job that was announced has ended. */
  get isNeedless(): boolean {
    const { idleSeconds = Infinity } = this.settings;
    if (!this.isIdle || now() < this.#leftAt + idleSeconds * 1000) return false;
    const held = namesIn(this.container.folder).flatMap((name) =>
      name.startsWith(holdPrefix) ? name.slice(holdPrefix.length) : [],
    );
    const ended = held.length > 0 ? this.store.endedJobs : undefined;
    return held.every((uid) => ended!.has(uid));
  }

  async #serve({ version }: Greeting, caller: Caller): Promise<void> {
    if (version !== workspaceVersion)
      return caller.send(
        refusalFor(new Error("another version of Muster runs it; try again once its jobs have ended")),
      );
    caller.splitter.limit = largestFrame;
    this.#callers++;
    try {
      await this.store.withCaller(async (handlers) => {
        for (let call; (call = await receiveWhole(() => receiveChecked(caller))); ) {
          // The CLI ends with a message of its own, which lets the command exit that passes its calls on.
          if ((call.message.type as string) === "done") return;
          for (const answer of answersTo(handlers, call.message, call.value)) caller.send(answer);
          await caller.output.drained(silenceMs);
        }
      });
    } finally {
      [this.#callers, this.#leftAt] = [this.#callers - 1, now()];
    }
  }
}

function openStore({ folder, isLasting }: ServerSettings): Store {
  try {
    return new Store(folder, isLasting);
  } catch (error) {
    return exitWith(1, `the workspace's disk cannot be used: ${(error as Error).message}`);
  }
}

/** Serves a workspace until nothing needs it. The pod's Job then ends, and whoever needs it next makes another. */
export async function serveWorkspace(container: Container): Promise<never> {
  const settings = container.settings as unknown as ServerSettings;
  const [, most] = container.state.limits[openFiles]!;
  orNothing(() => host.setLimit(openFiles, [most, most]));
  const store = openStore(settings);
  const server = new Server(container, settings, store);
  const collectGarbage = (): void => void (store.hasGarbage && store.collectGarbage());
  // One caller's fault must not cut off the others.
  onUncaughtError((error) => host.write(2, bytesOf(`muster: ${(error as Error).message}\n`)));
  onSignal("SIGTERM", () => void until(() => server.isIdle, lingerMs).then(() => host.exit(143)));
  server.listen();
  every(garbageMs, collectGarbage);
  every(5000, () => {
    if (!server.isNeedless) return;
    collectGarbage();
    host.exit(0);
  });
  await until(() => false);
  return host.exit(1);
}
