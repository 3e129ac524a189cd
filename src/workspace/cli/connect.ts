import { crc32 } from "node:zlib";
import { backoffMs, pause } from "../../kube/backoff.ts";
import type { Client } from "../../kube/client.ts";
import { hasStatus, isTransient, messageOf } from "../../kube/errors.ts";
import { exec } from "../../kube/exec.ts";
import type { Pod } from "../../kube/objects.ts";
import { agentProgram } from "../../protocol/entrypoint.ts";
import type { Message } from "../../protocol/frames.ts";
import { WorkspaceError, workspaceVersion } from "../../protocol/workspace/calls.ts";
import { WorkspaceClient } from "../../protocol/workspace/client.ts";
import type { Greeting, WireMessage } from "../../protocol/workspace/wire.ts";
import { printStderr } from "../../terminal/terminal.ts";
import { DamagedError, Exchange } from "../../transfer/exchange.ts";
import { fromPodText } from "../../transfer/raw-names.ts";
import { objectNameOf, type WorkspaceRequest } from "../api/names.ts";
import { describeNoClaim } from "../cluster/explain.ts";
import { containerName } from "../cluster/objects.ts";
import { describeTrouble, wake } from "../cluster/wake.ts";

/** How the CLI reaches a workspace: it starts the pod if need be, and calls it through exec. It needs no operator. */

export interface Access {
  client: Client;
  request: WorkspaceRequest;
  signal: AbortSignal;
  /** Set if the work's status is being shown, which has the same messages. */
  isQuiet?: boolean;
}

/** The workspace does not exist. */
export class NoWorkspaceError extends Error {}

const tries = 8;
const pingMs = 10_000;

async function awaitServer({ client, request, signal, isQuiet }: Access): Promise<Pod> {
  const said = new Set<string>();
  const say = (message: string | undefined): void => {
    if (message && !isQuiet && !said.has(message)) printStderr(`muster: ${message}`);
    said.add(message ?? "");
  };
  for (const since = Date.now(); ; await pause(Math.min(3000, 100 + (Date.now() - since) / 20), signal)) {
    signal.throwIfAborted();
    const { record, pod, trouble } = await wake(client, request);
    if (!record && !trouble)
      throw new NoWorkspaceError(
        `there is no workspace ${request.name} in the namespace ${request.namespace}`,
      );
    if (record && request.pod && !pod) say(describeNoClaim(record)?.replace(/^/, "warning: "));
    if (pod) return pod;
    say(trouble && `waiting, since ${describeTrouble(request.name, trouble)}`);
  }
}

/** Runs `use` once, over a connection that has been opened to a workspace's server. */
export function converse<T>(
  exchange: Exchange<WireMessage, Message>,
  use: (workspace: WorkspaceClient) => Promise<T>,
): Promise<T> {
  const greeting: Greeting = { type: "workspace", version: workspaceVersion };
  exchange.post(greeting);
  const send = (message: WireMessage): void =>
    exchange.post({ ...message, crc: crc32(message.bytes ?? "") } as WireMessage);
  return exchange.conclude(use(new WorkspaceClient({ send, receive: () => exchange.receive() })));
}

/** The command that gives a workspace more room. */
function howToEnlarge(name: string): string {
  return `\`muster workspace resize ${name} SIZE\` gives it more room`;
}

function explain({ name, owner, isShared }: WorkspaceRequest, cause: WorkspaceError): Error {
  const message = fromPodText(cause.message);
  const deleting = isShared
    ? "the jobs that you have fetched"
    : "the jobs whose files have since been removed or replaced";
  return new Error(
    cause.kind === "full"
      ? `the workspace ${name} is full: ${message}; what it had is unchanged, and ${howToEnlarge(name)}${owner && !isShared ? "" : `, as does deleting ${deleting}`}`
      : `the workspace ${name} (pod of the Job ${objectNameOf(name)}): ${message}`,
    { cause },
  );
}

/** Runs `use` with a connection to a workspace. It runs it again if the connection is cut, or the pod is lost. */
export async function withWorkspace<T>(
  access: Access,
  use: (workspace: WorkspaceClient) => Promise<T>,
): Promise<T> {
  const { client, request, signal } = access;
  const options = {
    container: containerName,
    command: ["/bin/sh", agentProgram, "request"],
    pingMs,
    leavesInputOpen: true,
  };
  for (let count = 1; ; count++) {
    try {
      const pod = await awaitServer(access);
      return await converse(
        new Exchange((streams) => exec(client, pod, { ...options, ...streams }), signal),
        use,
      );
    } catch (error) {
      signal.throwIfAborted();
      if (error instanceof WorkspaceError) throw explain(request, error);
      if (!(error instanceof DamagedError || isTransient(error) || hasStatus(error, 400, 404))) throw error;
      if (count === tries)
        throw new Error(`the workspace ${request.name} cannot be reached: ${messageOf(error)}`, {
          cause: error,
        });
      if (count === 2)
        printStderr(`muster: the connection to the workspace ${request.name} was cut; trying again`);
      await pause(backoffMs(count, 300, 10_000), signal);
    }
  }
}
