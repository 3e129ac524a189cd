import { stringify } from "yaml";
import { checkers } from "../../src/kinds.ts";
import { examine } from "../../src/manifests/load.ts";

/** One entry of a job's replica specs. `pod` has more fields of the pod's spec, and `replica` more of the entry itself. */
export function replicas(count, main, { pod = {}, metadata, ...replica } = {}) {
  const containers = [{ name: "main", image: "app:1", ...main }, ...(pod.containers ?? [])];
  return { replicas: count, ...replica, template: { metadata, spec: { ...pod, containers } } };
}

function job(apiVersion, kind, spec, metadata) {
  return { apiVersion: `kubeflow.org/${apiVersion}`, kind, metadata: { name: "c", ...metadata }, spec };
}

export function mpiJob(mpiReplicaSpecs, { version = "v2beta1", metadata, ...spec } = {}) {
  const usual = { Launcher: replicas(1, { command: ["mpirun", "solver"] }), Worker: replicas(2) };
  return job(version, "MPIJob", { ...spec, mpiReplicaSpecs: { ...usual, ...mpiReplicaSpecs } }, metadata);
}

export function pyTorchJob(pytorchReplicaSpecs, { metadata, ...spec } = {}) {
  return job("v1", "PyTorchJob", { ...spec, pytorchReplicaSpecs }, metadata);
}

/** Loads a job from a file, as `run` does. Each problem has the text of the line that it points to, and then its message. */
export function translate(object) {
  const text = stringify(object, { aliasDuplicateObjects: false });
  const { objects, diagnostics } = examine(checkers, [{ name: "job.yaml", text }]);
  const problems = (wanted) =>
    diagnostics
      .filter(({ severity }) => severity === wanted)
      .map(({ place, message }) => `${text.split("\n")[place.split(":")[1] - 1].trim()} | ${message}`);
  const [loaded] = objects;
  const spec = loaded?.object.spec;
  return {
    loaded,
    spec,
    main: spec?.containers[0],
    warnings: problems("warning"),
    errors: problems("error"),
  };
}
