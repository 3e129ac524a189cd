/** Claims of the sandbox's default class, and pods that use them. */
import { claims, pods } from "../../src/kube/resources.ts";
import { images } from "./specs.ts";
import { until } from "./until.ts";

export function addClaim(site, name, storage, spec = {}) {
  return site.add(claims, name, {
    spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage } }, ...spec },
  });
}

/** Adds a pod that sleeps, with a claim at /data. */
export function addPodOnClaim(site, name, claimName, spec = {}) {
  const volumeMounts = [{ name: "data", mountPath: "/data" }];
  return site.add(pods, name, {
    spec: {
      containers: [{ name: "c", image: images.mpi, command: ["sleep", "inf"], volumeMounts }],
      volumes: [{ name: "data", persistentVolumeClaim: { claimName } }],
      terminationGracePeriodSeconds: 0,
      ...spec,
    },
  });
}

/** Waits until a pod runs, and then runs a shell script in it. */
export async function runInPod(site, name, script) {
  await until(async () => (await site.get(pods, name)).status.phase === "Running");
  return site.kubectl("exec", name, "--", "bash", "-c", script);
}
