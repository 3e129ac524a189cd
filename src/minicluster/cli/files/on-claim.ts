import { randomBytes } from "node:crypto";
import { describeWait, hasEnded } from "../../../controller/pods.ts";
import { shareAgent } from "../../../delivery/share.ts";
import { pause } from "../../../kube/backoff.ts";
import type { Client } from "../../../kube/client.ts";
import type { Pod, PodSpec } from "../../../kube/objects.ts";
import { pods } from "../../../kube/resources.ts";
import { chooseResults, type Match } from "../../../protocol/matches.ts";
import { someOf } from "../../../terminal/names.ts";
import { printStderr } from "../../../terminal/terminal.ts";
import type { Place } from "../../../transfer/place.ts";
import { ownerOf } from "../../../workspace/api/names.ts";
import type { Fetched } from "../../../workspace/cli/results.ts";
import { acceptedPodSpec } from "../../../workspace/cluster/create.ts";
import { smallResources } from "../../../workspace/cluster/objects.ts";
import { miniClusters, type StoredMiniCluster, storedSpecOf } from "../../api/minicluster.ts";
import { paths, scriptsVolume } from "../../api/names.ts";
import { serverPodOf } from "../../api/workspace.ts";
import { childMetadata } from "../../controller/children/metadata.ts";
import { ownVolumes } from "../../controller/children/own-volumes.ts";
import { podTemplate } from "../../controller/children/pod-template.ts";
import type { Rank } from "../../controller/status/ranks.ts";
import { type Plan, planFor } from "../../plan/plan.ts";
import { isRunning } from "../pod-agent.ts";
import { gather } from "./gather.ts";
import { filesBefore, type Listing, readListing } from "./listing.ts";
import { PodTransfer } from "./pod-transfer.ts";

/** Downloads the results that a job has left on a claim of the user's own, through a small pod that mounts it. */

const quietMs = 10_000;

/** The pod has the job's image, user and claims, and nothing else of the job's. */
function readerSpecs(plan: Plan): PodSpec[] {
  const { securityContext, volumes = [], containers } = podTemplate(plan).spec!;
  const { image, imagePullPolicy, imagePullSecrets, serviceAccountName, nodeSelector, tolerations } =
    serverPodOf(plan.spec);
  const claims = volumes.filter((volume) => volume.persistentVolumeClaim ?? volume.nfs);
  const mounts = containers[0]!.volumeMounts!.filter((mount) =>
    claims.some(({ name }) => name === mount.name),
  );
  return smallResources.map((resources) => ({
    ...{ securityContext, imagePullSecrets, serviceAccountName, nodeSelector, tolerations },
    restartPolicy: "Never",
    automountServiceAccountToken: false,
    terminationGracePeriodSeconds: 1,
    volumes: [...claims, ...ownVolumes(plan, {}).filter(({ name }) => name === scriptsVolume)],
    containers: [
      {
        ...{ name: plan.name, image, imagePullPolicy, resources },
        command: ["/bin/sh", paths.agent, "rest"],
        securityContext: containers[0]!.securityContext,
        volumeMounts: [...mounts, { name: scriptsVolume, mountPath: paths.entrypoint, readOnly: true }],
      },
    ],
  }));
}

async function awaitRunning(client: Client, { metadata }: Pod, signal: AbortSignal): Promise<Pod> {
  for (let since = Date.now(), said = ""; ; await pause(200, signal)) {
    signal.throwIfAborted();
    const pod = await client.get(pods, metadata);
    if (!pod || hasEnded(pod))
      throw new Error(`the pod ${metadata.name}, which was to read the claim, has ended`);
    if (isRunning(pod)) return pod;
    if (describeWait(pod) !== said && Date.now() > since + quietMs)
      printStderr(`muster: waiting for the pod that reads the claim: ${(said = describeWait(pod))}`);
  }
}

async function withReader<T>(
  client: Client,
  plan: Plan,
  signal: AbortSignal,
  use: (pod: Pod) => Promise<T>,
): Promise<T> {
  const metadata = childMetadata(plan, `${plan.name.slice(0, 50)}-read-${randomBytes(3).toString("hex")}`);
  await shareAgent(client, plan.namespace, ownerOf(miniClusters, plan.cluster));
  const created = await client.create(pods, {
    metadata,
    spec: await acceptedPodSpec(client, metadata, readerSpecs(plan)),
  });
  try {
    return await use(await awaitRunning(client, created, signal));
  } finally {
    await client.delete(pods, created);
  }
}

export function fetchFromClaim(
  client: Client,
  cluster: StoredMiniCluster,
  place: Place & { picked: string[] },
  signal: AbortSignal,
): Promise<Fetched> {
  const plan = planFor({ ...cluster, spec: storedSpecOf(cluster) });
  const isPick = place.picked.length > 0;
  return withReader(client, plan, signal, async (pod) => {
    const transfer = new PodTransfer(client, pod, signal);
    const left = await transfer.retrying(() =>
      transfer.read(["list-left", cluster.metadata.uid ?? ""], [], readListing),
    );
    const versionOf = ({ name, kind, stamp }: Match): string => (kind === "file" ? `${name} ${stamp}` : name);
    const { results } = chooseResults(left.matches, filesBefore(cluster, left));
    const [ours, present] = [new Set(results.map(versionOf)), new Set<string>()];
    // Later work on the claim may have added files, or rewritten this job's.
    const earlierFiles = ({ matches }: Listing): Match[] =>
      matches.filter((match) => present.add(versionOf(match)) && !ours.has(versionOf(match)));
    const { unmatched, gone, hasFailed } = await gather(client, [{ pod, index: 0 } as Rank], {
      ...place,
      from: left.folder ?? plan.main.workingDir,
      patterns: isPick ? place.picked : (plan.spec.transfer?.download ?? []),
      earlierFiles: isPick ? undefined : earlierFiles,
      signal,
    });
    const changed = isPick
      ? []
      : results.filter((result) => !present.has(versionOf(result))).map(({ name }) => name);
    if (changed.length > 0)
      printStderr(
        `muster: ${someOf(changed)} changed or went after ${plan.name} had ended, so the claim no longer has that result`,
      );
    else if (unmatched.length > 0) printStderr(`muster: no result on the claim matches ${someOf(unmatched)}`);
    return {
      isWhole: !hasFailed && changed.length + unmatched.length + gone.length === 0,
      isTaken: !hasFailed && !isPick,
    };
  });
}
