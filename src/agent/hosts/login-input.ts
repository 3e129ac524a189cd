import type { LoginInput } from "../../protocol/link.ts";
import type { Link } from "../link/link.ts";
import type { Uplink } from "../link/uplink.ts";
import { pipeToChild } from "../system/processes.ts";
import type { Stream } from "../system/stream.ts";

/** Each `ssh` has a stream of its own on the link, so that a command which reads no input holds up no other. */
export function loginStream(caller: number): string {
  return `login-${caller}`;
}

/** Gives the commands that a script has started in this pod with `ssh` the standard input of that `ssh`. */
export class LoginInputs {
  /** By caller. */
  readonly #pipes = new Map<number, Stream>();

  constructor(uplink: Uplink) {
    uplink.handle<LoginInput>({ "login-input": (message, { link }) => void this.#take(message, link) });
  }

  /** The descriptor that the command is to read, which the caller closes. */
  open(caller: number): number {
    const [pipe, readEnd] = pipeToChild();
    this.#pipes.set(caller, pipe);
    return readEnd;
  }

  close(caller: number): void {
    this.#pipes.get(caller)?.close();
    this.#pipes.delete(caller);
  }

  async #take(message: LoginInput, link: Link): Promise<void> {
    const { caller, bytes } = message;
    const pipe = this.#pipes.get(caller);
    if (bytes.length > 0) pipe?.write(bytes);
    await pipe?.drained();
    link.consume(loginStream(caller), message);
    if (bytes.length === 0) this.close(caller);
  }
}
