import { bytesOf } from "../../protocol/bytes.ts";
import { largestFrame, type Message } from "../../protocol/frames.ts";
import { fileNames } from "../../protocol/settings.ts";
import { type Caller, workspaceVersion } from "../../protocol/workspace/calls.ts";
import { WorkspaceClient } from "../../protocol/workspace/client.ts";
import type { Greeting, WireMessage } from "../../protocol/workspace/wire.ts";
import type { Container } from "../container.ts";
import { encrypt } from "../link/handshake.ts";
import { after } from "../system/loop.ts";
import { connect } from "../system/network.ts";
import { Connection } from "../system/stream.ts";

/** The workspace does not answer, or has stopped answering. It may come back. */
export class UnreachableError extends Error {}

const silenceMs = 90_000;

/** What each command for the workspace is told by the pod's agent. */
export interface Contact {
  address: string;
  /** When the pod's agent started. */
  startedAt: number;
}

export function callerOf({ settings, rank }: Container, { startedAt }: Contact): Caller {
  return { job: settings.workspace!.job, rank, startedAt };
}

/** Runs `use` with a new connection to the job's workspace. */
export async function withWorkspace<T>(
  container: Container,
  { address }: Contact,
  use: (workspace: WorkspaceClient) => Promise<T>,
): Promise<T> {
  const stream = await connect(address, container.settings.workspace!.port);
  if (!stream) throw new UnreachableError("it does not answer");
  const connection = new Connection<Message, Message>(stream);
  const inTime = <Value>(answer: Promise<Value>): Promise<Value> =>
    answer.finally(after(silenceMs, () => connection.close()));
  const receive = async (): Promise<WireMessage> => {
    const message = await inTime(connection.receive());
    if (!message) throw new UnreachableError("its connection was cut");
    return message as WireMessage;
  };
  try {
    await inTime(encrypt(connection, bytesOf(container.readFile(fileNames.workspaceKey) ?? ""), "worker"));
    connection.splitter.limit = largestFrame;
    const greeting: Greeting = { type: "workspace", version: workspaceVersion };
    connection.send(greeting);
    return await use(new WorkspaceClient({ send: (message) => connection.send(message), receive }));
  } finally {
    connection.close();
  }
}
