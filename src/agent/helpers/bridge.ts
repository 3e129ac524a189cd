import { joinBytes } from "../../protocol/bytes.ts";
import { encodeFrame, FrameSplitter } from "../../protocol/frames.ts";
import type { Compressed } from "../../protocol/output.ts";
import { fileNames, type Settings } from "../../protocol/settings.ts";
import { connectToAgent } from "../control-socket.ts";
import { exists, readText } from "../system/files.ts";
import { host } from "../system/host.ts";
import { poll } from "../system/loop.ts";
import { exitWith } from "../system/processes.ts";
import { Stream } from "../system/stream.ts";

const splitter = new FrameSplitter();

/** Takes the agent's next bytes, and returns what is to be sent for the frames that they complete. */
function compress(bytes: Uint8Array): Uint8Array {
  const bodies: Uint8Array[] = [];
  splitter.add(bytes);
  for (let body; (body = splitter.next()); ) bodies.push(body);
  if (bodies.length === 0) return new Uint8Array();
  const sizes = bodies.map(({ length }) => length);
  return encodeFrame({ type: "compressed", sizes, bytes: host.deflate(joinBytes(bodies)) } as Compressed);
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
