import { jobs, pods } from "../../src/kube/resources.ts";
import { flux, images } from "../support/specs.ts";

/** A gate keeps even the scheduler from changing it. */
const heldPod = {
  restartPolicy: "Never",
  schedulingGates: [{ name: "example.com/held" }],
  containers: [{ name: "main", image: images.mpi }],
};

/** A pod that is labelled as a worker of this work is, but is no one's. */
export async function addImpostor(site, { name, id }) {
  const labels = { "muster/minicluster": name, infinispan_batch: name };
  const annotations = { "batch.kubernetes.io/job-completion-index": "1" };
  return {
    kind: pods,
    object: await site.add(pods, `beside-${id}`, { metadata: { labels, annotations }, spec: heldPod }),
  };
}

/**
 * A MiniCluster that can never start, since another's Job has its name, and that must slow no other. It runs
 * under Flux, and so has a key to keep secret.
 */
export async function addBlocked(site, name) {
  const job = await site.add(jobs, name, {
    spec: { suspend: true, template: { spec: heldPod } },
  });
  await site.create(flux({ command: "true" }), name);
  return { kind: jobs, object: job };
}
