import { findFlux } from "../src/sandbox/images/flux.ts";
import { hostFrom, images } from "../src/sandbox/layout.ts";

const flux = await findFlux(hostFrom(process.env, console.error));

/**
 * The spec of a MiniCluster that both Muster and the Flux Operator can run. The Flux Operator pulls its view image
 * even when the view is disabled, so the spec names a local one. It also mounts a volume over the image's
 * /opt/software, so the spec mounts the host's Flux there again.
 */
export function fluxSpec(size: number, command: string, volumes: object = {}): object {
  const fluxVolume = flux && { flux: { path: flux.prefix, hostPath: flux.folder } };
  return {
    size,
    tasks: size,
    flux: { container: { disable: true, image: images.flux } },
    containers: [{ image: images.flux, command, volumes: { ...volumes, ...fluxVolume } }],
  };
}

/** The same for the default way, in which Flux is copied from a view image into an image that has none. */
export function viewSpec(size: number, command: string, volumes: object = {}): object {
  return {
    size,
    tasks: size,
    flux: { container: { image: images.view } },
    containers: [{ image: images.app, command, volumes }],
  };
}
