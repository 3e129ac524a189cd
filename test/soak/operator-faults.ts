import { setTimeout } from "node:timers/promises";
import { calls } from "../../src/frisbee/call/api/call.ts";
import { virtualObjects } from "../../src/frisbee/call/api/virtual-object.ts";
import { configMaps, jobs, pods, services } from "../../src/kube/resources.ts";
import { workspaceLabel } from "../../src/workspace/api/names.ts";
import { compactEtcd, killControlPlane } from "../support/node.ts";
import { client } from "../support/site.ts";
import { until } from "../support/until.ts";
import { retrying } from "./retry.ts";
import { kinds } from "./work.ts";

const isWrite = ({ method, url }) => method !== "GET" && !/\/(leases|events)/.test(url);

/** Calls `act` at one of the operator's next few writes, from the proxy's hook `before` or `after`. */
async function atWrite({ site, random, addWork }, hook, act) {
  let left = 1 + random.below(6);
  site.proxy[hook] = (request, response) => isWrite(request) && --left === 0 && act(response);
  while (left > 0) await addWork(kinds.call).then(() => setTimeout(1500));
  site.proxy[hook] = undefined;
}

const refuse = (status) => (round) =>
  atWrite(round, "before", (response) => response.writeHead(status, { "retry-after": "1" }).end("injected"));

async function signalLeader(round, signal) {
  const leader = await round.operators.leader();
  await atWrite(round, round.random.pick(["before", "after"]), () => void leader.child.kill(signal));
  leader.wasSignalled = true;
  await round.operators.leader(leader);
  return leader;
}

const connections = ({ site: { proxy }, random }) =>
  random.shuffled([...proxy.watches, ...proxy.execs]).slice(0, 6);

/** No outcome may become unknown through these faults, except that of work whose child is deleted. */
export const faultsThatLoseNothing = [
  "answer 409",
  "answer 429",
  "answer 500",
  "compact etcd",
  "lose the answer to a write",
  "delete a child",
  "delete and recreate under one name",
];

/** Each function injects a fault, and resolves once it has happened. Most happen just as the operator writes. */
export const operatorFaults = {
  "kill the leader": (round) => signalLeader(round, "SIGKILL"),
  "freeze the leader past its lease": async (round) =>
    (await signalLeader(round, "SIGSTOP")).child.kill("SIGCONT"),
  "restart the API server": async ({ site, addWork }) => {
    await addWork();
    await killControlPlane();
    await until(() =>
      client.transport.open({ path: "/readyz" }).then(
        (response) => response.resume(),
        () => false,
      ),
    );
    await until(() => site.list(pods).catch(() => false));
  },
  "stall connections": (round) =>
    atWrite(round, "after", () =>
      connections(round).forEach((each) => round.stalled.push(each) && each.stall()),
    ),
  "cut connections": (round) =>
    atWrite(round, "after", () => connections(round).forEach((each) => each.cut())),
  "lose the answer to a write": (round) => atWrite(round, "after", (response) => response.socket.destroy()),
  "answer 409": refuse(409),
  "answer 429": refuse(429),
  "answer 500": refuse(500),
  "compact etcd": async (round) => {
    await compactEtcd();
    for (const each of round.site.proxy.watches) each.cut();
  },
  "delete a child": async ({ site, random, addWork }) => {
    const work = await addWork();
    const ownedBy = async (uids) => {
      // To delete the ConfigMap of a workspace is to discard its files. Its pod and Job have faults of their own.
      const lists = await Promise.all(
        [jobs, pods, configMaps, services, virtualObjects, calls].map(async (kind) =>
          (await site.list(kind, `!${workspaceLabel}`)).map((object) => ({ kind, object })),
        ),
      );
      return lists.flat().filter(({ object }) => uids.includes(object.metadata.ownerReferences?.[0].uid));
    };
    await setTimeout(random.below(2500));
    const direct = await ownedBy([work.uid]);
    const { kind, object } =
      random.pick([...direct, ...(await ownedBy(direct.map((child) => child.object.metadata.uid)))]) ?? {};
    if (!object) return operatorFaults["delete a child"]({ site, random, addWork });
    work.mayBeUnknown ||= kind !== services && kind !== configMaps;
    if (kind === pods) work.losses?.push(`${object.metadata.name} was deleted`);
    await retrying(() => client.delete(kind, object));
  },
  "delete and recreate under one name": async ({ site, random, addWork }) => {
    const work = await addWork();
    await setTimeout(random.below(2500));
    work.isDeleted = true;
    await site.delete(work.kind.resource, work.name);
    await addWork(work.kind, { name: work.name });
  },
};
