import { awaitAll } from "../../controller/await-all.ts";
import { type ExtraImageName, type Host, images } from "../layout.ts";
import { type Image, writeOciLayout } from "./archive.ts";
import { baseLayer, mpichPrefix, mpichVariables, mpiLayer, pauseLayer } from "./base.ts";
import { extraImage } from "./extras.ts";
import { findFlux, fluxDependenciesLayer, fluxLayer, viewLayer } from "./flux.ts";

function shellImage(name: string, layers: Image["layers"], ...bin: string[]): Image {
  const path = [...bin, "/usr/local/bin", "/usr/sbin", "/usr/bin", `${mpichPrefix}/bin`].join(":");
  const env = [`PATH=${path}`, "LANG=C.UTF-8", ...mpichVariables];
  return { name, layers, command: ["bash"], env };
}

/**
 * Builds the sandbox's images, or finds them in the cache. The Flux images are left out if no Flux is found.
 */
export async function buildImages(
  host: Host,
  extraNames: ExtraImageName[],
): Promise<{ folder: string; names: string[] }> {
  const [pause, base, mpi] = await awaitAll([pauseLayer(host), baseLayer(host), mpiLayer(host)]);
  const all: Image[] = [
    // The pause container runs a shell, because a shell as process 1 both reaps orphans and can be told to
    // stop.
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
    // Only /opt/software is copied from a view image into the application's container, so Flux must be there.
    if (flux.prefix.startsWith("/opt/software/")) {
      all.push(
        shellImage(images.view, [...withFlux, await viewLayer(host, flux)]),
        shellImage(images.app, app),
      );
    }
  }
  for (const name of extraNames) all.push(await extraImage(host, name));
  return { folder: await writeOciLayout(host, all), names: all.map(({ name }) => name) };
}
