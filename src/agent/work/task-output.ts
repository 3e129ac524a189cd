import { bytesOf } from "../../protocol/bytes.ts";
import type { MemberMessage } from "../../protocol/link.ts";
import type { StreamNumber } from "../../protocol/output.ts";
import { isJudged } from "../decide/evidence.ts";
import type { NewProcess } from "../decide/member.ts";
import type { Link } from "../link/link.ts";
import { Relay } from "../output/relay.ts";
import { makeFolders, parentOf, withFile, writeAll } from "../system/files.ts";
import { host, orNothing } from "../system/host.ts";
import { type Stream, widePipeBytes } from "../system/stream.ts";

/** The name of the link's stream that carries a pod's output. */
export const outputStream = "output";

/** Sends the output of one attempt's processes to the lead, and saves that of tasks in `logging.directory`. */
export class TaskOutput {
  constructor(
    private readonly link: Link,
    /** The attempt's folder in `logging.directory`, if that is set. */
    private readonly logFolder: string | undefined,
  ) {}

  /** Relays the pipes of a process's standard output and standard error. */
  relay(process: NewProcess, pipes: Stream[]): Relay[] {
    const { id, kind, numbers } = process;
    const keepsLinesWhole = kind === "launcher" || (numbers?.tasks ?? 1) > 1;
    const onRead = this.logFolder && isJudged(process) ? this.#saver(process) : undefined;
    return pipes.map((pipe, at) => {
      const write = (bytes: Uint8Array, isLast: boolean): void =>
        this.#send({
          id,
          task: numbers?.task,
          stream: (at + 1) as StreamNumber,
          isLast: isLast || undefined,
          bytes,
        });
      return new Relay(
        pipe,
        { hasRoom: () => this.link.hasRoom(outputStream), write },
        { keepsLinesWhole, onRead, readSize: Math.min(widePipeBytes, this.link.window >> 1) },
      );
    });
  }

  #send(fields: Omit<MemberMessage & { type: "output" }, "type">): void {
    this.link.sendOn<MemberMessage & { type: "output" }>(outputStream, { type: "output", ...fields });
  }

  /** The file is opened for each write, so that many tasks need few descriptors, and a shared disk shows it at once. */
  #saver({ id, numbers }: NewProcess): (bytes: Uint8Array) => void {
    const path = `${this.logFolder}/${numbers ? `task-${numbers.task}` : "launcher"}.log`;
    let hasFailed = false;
    const save = (bytes: Uint8Array): void => {
      if (
        hasFailed ||
        orNothing(() => withFile(host.open(path, "wca"), (file) => writeAll(file, bytes) ?? true))
      )
        return;
      hasFailed = true;
      const whose = numbers ? `task ${numbers.task}` : "the work";
      const message = `muster: the output of ${whose} could not be written to logging.directory, and the rest is missing there\n`;
      this.#send({ id, stream: 2, bytes: bytesOf(message) });
    };
    orNothing(() => makeFolders(parentOf(path)));
    save(new Uint8Array());
    return save;
  }
}
