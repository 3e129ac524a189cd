import { PmiServer, type World, type WorldPeers } from "../../../src/agent/pmi/server.ts";
import { writeAll } from "../../../src/agent/system/files.ts";
import { host } from "../../../src/agent/system/host.ts";
import { Stream } from "../../../src/agent/system/stream.ts";
import { textOf } from "../../../src/protocol/bytes.ts";

/** Runs the servers of three pods. Each line of input opens or closes a world, and each line of output is an event. */

const hosts = ["pod-0", "pod-1", "pod-2"];
const servers = hosts.map((name) => new PmiServer(`${host.args[0]}/${name}`));
const opened = new Map<string, World[]>();
const say = (...event: unknown[]) => writeAll(1, `${JSON.stringify(event)}\n`);

function open(name: string, podOfTask: number[], isLinkDown: boolean) {
  const used = hosts.slice(0, Math.max(...podOfTask) + 1);
  const rounds: { parts: Uint8Array[]; waiting: ((parts: Uint8Array[]) => void)[] }[] = [];
  const worlds = used.map((_, pod) => {
    let ordinal = 0;
    const peers: WorldPeers = {
      allGather: (bytes) =>
        new Promise((resolve, reject) => {
          if (isLinkDown) return reject(new Error("the link is down"));
          const { parts, waiting } = (rounds[ordinal++] ??= { parts: [], waiting: [] });
          parts[pod] = bytes;
          if (waiting.push(resolve) === used.length) for (const each of waiting) each(parts);
        }),
      onInit: (task) => say("init", task),
      onFinalize: (task) => say("finalize", task),
      onAbort: (task, code) => say("abort", task, code),
    };
    return servers[pod]!.open({ name, hosts: used, podOfTask, pod }, peers);
  });
  opened.set(name, worlds);
  return podOfTask.map((pod, task) => worlds[pod]!.variablesOf(task));
}

async function serve() {
  const input = new Stream(0);
  for (let bytes; (bytes = await input.read()); ) {
    const [name, podOfTask, isLinkDown] = JSON.parse(textOf(bytes)) as [string, number[]?, boolean?];
    if (!podOfTask) for (const world of opened.get(name)!) world.close();
    say("done", podOfTask && open(name, podOfTask, !!isLinkDown));
  }
  host.exit(0);
}

void serve();
