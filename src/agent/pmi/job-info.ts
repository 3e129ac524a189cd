import { one, packBytes, packEntry, packSize, packString, uint16, uint32 } from "./packing.ts";
import type { LocalWorld } from "./world.ts";

/** What a PMIx client is told of its world when it starts. */

const count = (key: string, value: number): string => packEntry(key, "uint32", uint32(value));
const text = (key: string, value: string): string => packEntry(key, "string", packString(value));

function describeTask(task: number, pod: number, localRank: number, hostName: string): string {
  const entries = [
    one(uint32(task)),
    text("pmix.hname", hostName),
    count("pmix.nodeid", pod),
    count("pmix.appnum", 0),
    packEntry("pmix.lrank", "uint16", uint16(localRank)),
    packEntry("pmix.nrank", "uint16", uint16(localRank)),
  ];
  return packEntry("pmix.pblob", "bytes", packBytes(entries.join("")));
}

function describe({ layout: { name, hosts, podOfTask, pod }, folder }: LocalWorld): string {
  const tasksOfPod = hosts.map((): number[] => []);
  const tasks = podOfTask.map((its, task) =>
    describeTask(task, its, tasksOfPod[its]!.push(task) - 1, hosts[its]!),
  );
  const pods = hosts.map((host, at) => text(host, tasksOfPod[at]!.join(",")));
  const local = tasksOfPod[pod]!;
  return [
    one(packString(name)),
    // The tasks come first. A client learns its host name from them, and files what follows under that name.
    ...tasks,
    packEntry("pmix.mblob", "bytes", packBytes(one(packSize(hosts.length)) + pods.join(""))),
    text("pmix.jobid", name),
    ...["pmix.job.size", "pmix.univ.size", "pmix.max.size"].map((key) => count(key, podOfTask.length)),
    count("pmix.job.napps", 1),
    count("pmix.num.nodes", hosts.length),
    count("pmix.local.size", local.length),
    text("pmix.lpeers", local.join(",")),
    packEntry("pmix.lldr", "rank", uint32(local[0]!)),
    text("pmix.tmpdir", folder),
    text("pmix.nsdir", folder),
    // The server removes the folder, so that no task removes it under another.
    packEntry("pmix.tdir.rmclean", "bool", "\x01"),
  ].join("");
}

const descriptions = new WeakMap<LocalWorld, string>();

export function jobInfo(world: LocalWorld): string {
  if (!descriptions.has(world)) descriptions.set(world, describe(world));
  return descriptions.get(world)!;
}
