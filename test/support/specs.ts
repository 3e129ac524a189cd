import { images } from "../../src/sandbox/layout.ts";

export { images };

/** A folder of the upstream operators' example manifests and CRDs, which are not part of this project. */
export const corpus = process.env.MUSTER_CORPUS ?? "../shared/corpus";

export function manifest(spec, name = "c") {
  return { apiVersion: "flux-framework.org/v1alpha2", kind: "MiniCluster", metadata: { name }, spec };
}

function underRuntime(runtime, image) {
  return (main, { sidecars = [], ...spec } = {}) => ({
    runtime,
    tasks: 0,
    ...spec,
    containers: [{ image, runFlux: true, ...main }, ...sidecars],
  });
}

/** These, `flux` and `view` build a MiniCluster's spec from the main container's fields and the spec's own. */
export const mpich = underRuntime("mpich", images.mpi);
export const openmpi = underRuntime("openmpi", images.openmpi);
export const plain = underRuntime("plain", images.mpi);
/** Only the tests in test/long/programs/ need an image with PyTorch itself. */
export const torch = underRuntime("torch", images.mpi);

export function flux(main, { sidecars = [], ...spec } = {}) {
  const containers = [{ image: images.flux, runFlux: true, ...main }, ...sidecars];
  return { tasks: 0, ...spec, flux: { container: { disable: true }, ...spec.flux }, containers };
}

export function view(main, spec = {}) {
  return flux(
    { image: images.app, ...main },
    { ...spec, flux: { ...spec.flux, container: { image: images.view, ...spec.flux?.container } } },
  );
}

export const quiet = { logging: { quiet: true } };

/** A script that runs until the test puts a file named `go` in the shared folder. */
export const untilGo = "until [ -e /shared/go ]; do sleep 0.2; done";

export const restricted = {
  runAsNonRoot: true,
  runAsUser: 4321,
  allowPrivilegeEscalation: false,
  readOnlyRootFilesystem: true,
  capabilities: { drop: ["ALL"] },
  seccompProfile: { type: "RuntimeDefault" },
};
