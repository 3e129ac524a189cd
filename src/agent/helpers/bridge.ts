import { encodeFrame } from "../../protocol/frames.ts";
import type { Compressed } from "../../protocol/output.ts";
import { fileNames, type Settings } from "../../protocol/settings.ts";
import { connectToAgent } from "../control-socket.ts";
import { exists, readText } from "../system/files.ts";
import { host } from "../system/host.ts";
import { poll } from "../system/loop.ts";
import { exitWith } from "../system/processes.ts";
import { Stream } from "../system/stream.ts";

function compress(bytes: Uint8Array): Uint8Array {
  return encodeFrame({ type: "compressed", bytes: host.deflate(bytes) } satisfies Compressed);
}

/** Connects standard input and output to the agent's socket, until either ends. `folder` has the agent's files. */
export async function bridge([folder]: string[]): Promise<void> {
  const { paths, usesEntrypoint } = JSON.parse(readText(`${folder}/${fileNames.settings}`) ?? "") as Settings;
  const socketPath = `${paths.shared}/muster/socket`;
  // The image's ENTRYPOINT may take minutes to start the agent, and the kubelet ends one that never does.
  if (usesEntrypoint) await poll(() => exists(socketPath), 50);
  const socket = await connectToAgent(socketPath);
  if (!socket) exitWith(1, "the agent does not answer");
  // Kubernetes drops the output that is still on its way when a command exits. So the agent keeps the connection until
  // the caller has said that it has read it all.
  await Promise.race([socket.copyTo(Stream.reopen(1, "w"), compress), Stream.reopen(0, "r").copyTo(socket)]);
}
