import type { Container } from "../../../../agent/container.ts";
import type { HookShell } from "../../../../agent/hooks/shell.ts";
import { quote } from "../../../../agent/hooks/words.ts";
import { type Pod, PodFailure } from "../../../../agent/pod.ts";
import { makeFolders, replaceFile, writeFile } from "../../../../agent/system/files.ts";
import { host, isSystemError, orNothing } from "../../../../agent/system/host.ts";
import { isIpv4 } from "../../../../agent/system/network.ts";
import { findProgram, runCommand } from "../../../../agent/system/processes.ts";
import type { ProcessState } from "../../../../protocol/control.ts";
import { fileNames } from "../../../../protocol/settings.ts";
import { jobShellOf } from "./job-steps.ts";
import { fluxFileNames, fluxPathsOf, fluxSettingsOf } from "./settings.ts";
import { linkLayouts } from "./view.ts";

/** Writes Flux's files into the shared volume, before the `pre` hook, which may replace any of them. */

/** Older versions do not read the number of brokers to wait for as Muster writes it. */
async function checkVersion(state: ProcessState): Promise<void> {
  const [, version, minor] =
    /^commands:\s+(0\.(\d+)\S*)/.exec((await runCommand(["flux", "version"], state)).stdout) ?? [];
  if (Number(minor) < 51)
    throw new PodFailure(
      "StartFailed",
      `flux-core ${version} is too old; use an image or a view with 0.51 or later`,
    );
}

/** The resource set. Every host is described as having this one's hardware, or what the container's limits say. */
async function encodeResources({ settings }: Pod, state: ProcessState): Promise<string> {
  const encode = async (...options: string[]): Promise<string> => {
    const { code, stdout, stderr } = await runCommand(["flux", "R", "encode", ...options], state);
    if (code !== 0)
      throw new PodFailure("StartFailed", `Flux cannot run in this image: ${stderr.replace(/\n$/, "")}`);
    return stdout;
  };
  const { gpus } = fluxSettingsOf(settings);
  const hosts = `--hosts=${settings.hosts}`;
  if (!settings.cores && !gpus) return encode(hosts, "--local");
  const firstIds = (count: number): string => (count > 1 ? `0-${count - 1}` : "0");
  const cores = settings.cores
    ? firstIds(settings.cores)
    : /"core":\s*"([\d,-]+)"/.exec(await encode("--local"))?.[1];
  return encode(hosts, `--cores=${cores}`, ...(gpus ? [`--gpus=${firstIds(gpus)}`] : []));
}

/** The broker's configuration, changed for what only the pod can know. The user's own is used as written. */
function brokerConfigOf(pod: Pod): string {
  const { settings, introduction } = pod;
  let text = pod.container.readFile(fluxFileNames.brokerConfig) ?? "";
  if (!fluxSettingsOf(settings).leadAddress) return text;
  const jobShell = jobShellOf(pod);
  if (jobShell) text = text.replace("[exec]\n", (head) => `${head}job-shell = ${JSON.stringify(jobShell)}\n`);
  if (!isIpv4(introduction.address)) text = text.replace("[bootstrap]\n", "$&enable_ipv6 = true\n");
  // Workers know the lead only by its pod's address.
  if (!settings.interface || host.addressesOf(settings.interface).includes(introduction.address)) return text;
  pod.say(`${settings.interface} does not have the pod's address, so the broker listens on every interface`);
  return text.replace(`/${settings.interface}:%p`, "/*:%p");
}

export async function writeFluxFiles(pod: Pod, shell: HookShell): Promise<void> {
  const { settings, container } = pod;
  const paths = fluxPathsOf(settings);
  if (!findProgram("flux", shell.state))
    throw new PodFailure(
      "StartFailed",
      "the image has no flux on its PATH; use a view (flux.container.image), an image with Flux, or runtime: mpich",
    );
  const [, resources] = await Promise.all([
    pod.isLead && checkVersion(shell.state),
    encodeResources(pod, shell.state),
  ]);
  try {
    for (const folder of [
      paths.brokerConfig,
      `${paths.system}/cron.d`,
      `${paths.config}/curve`,
      paths.run,
      paths.state,
    ])
      makeFolders(folder);
    if (!fluxSettingsOf(settings).hasView) linkLayouts(settings);
    writeFile(paths.certificate, container.readFile(fileNames.key) ?? "", 0o600);
    writeFile(`${paths.brokerConfig}/broker.toml`, brokerConfigOf(pod));
    writeFile(`${paths.system}/hostlist`, `${settings.hosts}\n`);
    writeFile(`${paths.system}/R`, resources);
    await writeConnectScripts(container, shell);
  } catch (error) {
    if (!isSystemError(error)) throw error;
    throw new PodFailure(
      "StartFailed",
      `Flux's files could not be written under ${settings.paths.shared}: ${error.message}`,
    );
  }
  orNothing(() => makeFolders(fluxSettingsOf(settings).logs));
}

/** Writes the scripts with which users of the Flux Operator reach the instance from `kubectl exec` or a sidecar. */
export async function writeConnectScripts({ settings }: Container, shell: HookShell): Promise<void> {
  const { shared } = settings.paths;
  const { view, socket } = fluxPathsOf(settings);
  const { PATH, PYTHONPATH, FLUX_SHELL_RC_PATH, LD_LIBRARY_PATH } = shell.state.environment;
  const libraries = [LD_LIBRARY_PATH, `${view}/lib`].filter(Boolean).join(":");
  const exported = Object.entries({
    PATH,
    PYTHONPATH,
    FLUX_SHELL_RC_PATH,
    LD_LIBRARY_PATH: libraries,
    fluxsocket: `local://${socket}`,
  }).filter(([, value]) => value);
  // A value of `flux.environment` that is malformed is kept as it was written.
  for (const [name, text] of Object.entries(fluxSettingsOf(settings).environment))
    exported.push([name, (await shell.expand(text)) ?? text]);
  const write = (name: string, lines: string[]): void =>
    replaceFile(`${shared}/${name}`, `${["#!/bin/bash", ...lines].join("\n")}\n`, 0o755);
  write("flux-connect.sh", [`. ${quote(`${shared}/flux-view.sh`)}`, 'flux proxy "$fluxsocket" "${@:-bash}"']);
  write(
    "load-fluxion.sh",
    ["remove sched-simple", "load sched-fluxion-resource", "load sched-fluxion-qmanager"].map(
      (each) => `flux module ${each}`,
    ),
  );
  write(
    "flux-view.sh",
    exported.map(([name, value = ""]) => `export ${name}=${quote(value)}`),
  );
}
