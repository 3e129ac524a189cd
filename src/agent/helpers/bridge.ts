import { fileNames, type Settings } from "../../protocol/settings.ts";
import { connectToAgent } from "../control-socket.ts";
import { exists, readText } from "../system/files.ts";
import { poll } from "../system/loop.ts";
import { exitWith } from "../system/processes.ts";
import { Stream } from "../system/stream.ts";

/** Connects standard input and output to the agent's socket, until the input ends. `folder` has the agent's files. */
export async function bridge([folder]: string[]): Promise<void> {
  const { paths, usesEntrypoint } = JSON.parse(readText(`${folder}/${fileNames.settings}`) ?? "") as Settings;
  const socketPath = `${paths.shared}/muster/socket`;
  // The image's ENTRYPOINT may take minutes to start the agent, and the kubelet ends one that never does.
  if (usesEntrypoint) await poll(() => exists(socketPath), 50);
  const socket = await connectToAgent(socketPath);
  if (!socket) exitWith(1, "the agent does not answer");
  // Kubernetes drops the output that is still on its way when a command exits, so the caller says when it has read it all.
  void socket.copyTo(Stream.reopen(1, "w"));
  await Stream.reopen(0, "r").copyTo(socket);
}
