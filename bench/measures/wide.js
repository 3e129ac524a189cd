import { miniClusters } from "../../src/kinds/minicluster/api/minicluster.ts";
import { pods } from "../../src/kube/resources.ts";
import { muster } from "../contenders.js";
import { inParallel, namespace, Rig, until } from "../rig.js";
import { underFlux } from "./start.js";

/** What a kubelet would report of a pod that has joined. */
function joined({ spec }, index) {
  const now = new Date().toISOString();
  const { name, image } = spec.containers[0];
  return {
    phase: "Running",
    podIP: `10.1.${index >> 8}.${index & 255}`,
    conditions: ["PodScheduled", "Ready"].map((type) => ({ type, status: "True", lastTransitionTime: now })),
    containerStatuses: [
      {
        name,
        image,
        imageID: "",
        ready: true,
        started: true,
        restartCount: 0,
        state: { running: { startedAt: now } },
      },
    ],
  };
}

/** One MiniCluster whose pods are only objects: the Job controller makes them, and this acts out their kubelets. */
async function trial(size, record) {
  const rig = await Rig.boot();
  const operator = await muster.start(rig);
  const cpu = operator.cpuSeconds();
  await rig.add(miniClusters, "wide", {
    spec: { ...underFlux(size, { command: "true" }), podTemplate: { spec: { nodeName: "elsewhere" } } },
  });
  await until(async () => (await rig.count(pods)) === size, 200);
  // It would remove the pods of a node that does not exist.
  await rig.signalControllerManager("STOP");
  const all = await rig.client.list(pods, { namespace });
  await inParallel(size, 8, (index) =>
    rig.client.patch(
      pods,
      { ...all[index].metadata, subresource: "status" },
      { status: joined(all[index], index) },
    ),
  );
  await until(async () => (await rig.get(miniClusters, "wide")).status.ready === size, 200);
  await operator.settled();
  const label = size.toLocaleString("en");
  record(`CPU for each of ${label} pods`, muster.name, ((operator.cpuSeconds() - cpu) / size) * 1000);
  record(`status writes for ${label} pods`, muster.name, await rig.writes("miniclusters", "status"));
  await operator.stop();
}

export async function wide({ rounds, record }) {
  for (let round = 0; round < rounds; round++) for (const size of [500, 2000]) await trial(size, record);
}
