import { jobs, pods } from "../../src/kube/resources.ts";
import { flux, images } from "../support/specs.ts";

/** A pod spec with a scheduling gate, so that not even the scheduler changes the pod. */
const gatedPod = {
  restartPolicy: "Never",
  schedulingGates: [{ name: "example.com/held" }],
  containers: [{ name: "main", image: images.mpi }],
};

/** Creates a pod that has the labels of this work's pods, but no owner. The operator must leave it alone. */
export async function addLookalikePod(site, { name, id }) {
  const labels = { "muster/minicluster": name, infinispan_batch: name };
  const annotations = { "batch.kubernetes.io/job-completion-index": "1" };
  return {
    kind: pods,
    object: await site.add(pods, `beside-${id}`, { metadata: { labels, annotations }, spec: gatedPod }),
  };
}

/**
 * Creates a MiniCluster that can never start, since an unrelated Job has its name, and resolves with that Job.
 * It must slow no other work. Its runtime is Flux, so that there is a private key for `checkSecrecy` to look for.
 */
export async function addBlockedCluster(site, name) {
  const job = await site.add(jobs, name, {
    spec: { suspend: true, template: { spec: gatedPod } },
  });
  await site.create(flux({ command: "true" }), name);
  return { kind: jobs, object: job };
}
