import { awaitAll } from "../../controller/await-all.ts";
import { type Host, images } from "../layout.ts";
import { type Image, imageFolder } from "./archive.ts";
import { baseLayer, mpichPrefix, mpiLayer, pauseLayer } from "./base.ts";
import { findFlux, fluxDependenciesLayer, fluxLayer, viewLayer } from "./flux.ts";

function shellImage(name: string, layers: Image["layers"], ...bin: string[]): Image {
  const path = [...bin, "/usr/local/bin", "/usr/sbin", "/usr/bin", `${mpichPrefix}/bin`].join(":");
  // All ranks share this machine's few cores and have only TCP between them.
  const env = [`PATH=${path}`, "LANG=C.UTF-8", "MPIR_CVAR_CH4_NETMOD=ofi", "FI_PROVIDER=tcp"];
  return { name, layers, command: ["bash"], env };
}

/** Builds the sandbox's images, or finds them in the cache. Those with Flux need a Flux to be had. */
export async function buildImages(host: Host): Promise<{ folder: string; names: string[] }> {
  const [pause, base, mpi] = await awaitAll([pauseLayer(host), baseLayer(host), mpiLayer(host)]);
  const all: Image[] = [
    // As process 1, a shell both reaps orphans and can be told to stop.
    {
      name: images.pause,
      layers: [pause],
      command: ["/bin/busybox", "sh", "-c", "/bin/busybox sleep inf & wait"],
    },
    shellImage(images.mpi, [base, mpi]),
  ];
  const flux = await findFlux(host);
  if (flux) {
    const app = [base, mpi, await fluxDependenciesLayer(host, flux)];
    const withFlux = [...app, await fluxLayer(host, flux)];
    all.push(shellImage(images.flux, withFlux, `${flux.prefix}/bin`));
    // Only /opt/software travels from a view image into the application's container.
    if (flux.prefix.startsWith("/opt/software/")) {
      all.push(
        shellImage(images.view, [...withFlux, await viewLayer(host, flux)]),
        shellImage(images.app, app),
      );
    }
  }
  return { folder: await imageFolder(host, all), names: all.map(({ name }) => name) };
}
