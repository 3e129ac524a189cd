import { type Command, InvalidArgumentError, Option } from "commander";
import type { Kind } from "../kind.ts";
import { kinds } from "../kinds.ts";
import { extraImageNames } from "../sandbox/layout.ts";
import { durationMs } from "../schema/duration.ts";

/** Makes a parser for an option whose value is a whole number in this range. */
export function wholeNumber(least: number, most = 2_000_000): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`It must be a whole number from ${least} to ${most}.`);
  };
}

/** The parser for an option that may be given several times. */
export function repeated(text: string, earlier: string[] = []): string[] {
  if (text) return [...earlier, text];
  throw new InvalidArgumentError("It must not be empty.");
}

/** The seconds in one of Slurm's forms: M, M:S, H:M:S, D-H, D-H:M or D-H:M:S. */
function slurmSeconds(text: string): number | undefined {
  const [, days, clock] = /^(?:(\d+)-)?(\d+(?::\d+){0,2})$/.exec(text) ?? [];
  const parts = clock?.split(":").map(Number);
  const units = days || parts?.length === 3 ? [3600, 60, 1] : [60, 1];
  return parts?.reduce((sum, part, place) => sum + part * units[place]!, Number(days ?? 0) * 86_400);
}

/** Parses a length of time, as Slurm or Kubernetes writes it, into seconds. */
export function seconds(text: string): number {
  const value = Math.ceil(slurmSeconds(text) ?? (durationMs(text) ?? 0) / 1000);
  if (value >= 1 && value < 2 ** 31) return value;
  throw new InvalidArgumentError("It must be minutes, HH:MM:SS, D-HH, or a duration such as 90s or 2h.");
}

const dnsName = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;

function domainName(text: string): string {
  const name = text.replace(/\.$/, "");
  if (dnsName.test(name)) return name;
  throw new InvalidArgumentError("It must be a DNS name, such as cluster.local.");
}

export function clusterDomain(
  description = "the cluster's DNS domain, for pods whose search path lacks it",
): Option {
  return new Option("--cluster-domain <domain>", description).argParser(domainName);
}

const controllerNames = kinds.map(({ name }) => name);

function controllerList(text: string): Kind[] {
  const names = text.split(",");
  const unknown = names.find((name) => !controllerNames.some((known) => known === name));
  if (unknown === undefined) return kinds.filter(({ name }) => names.includes(name));
  throw new InvalidArgumentError(
    `There is no controller "${unknown}"; there are ${controllerNames.join(", ")}.`,
  );
}

export function controllers(description: string): Option {
  return new Option("--controllers <names>", `${description}, with commas between`)
    .argParser(controllerList)
    .default(kinds, controllerNames.join());
}

export function imageList(text: string, earlier: string[] = []): string[] {
  const names = text.split(",").map((name) => name.trim());
  const unknown = names.find((name) => !extraImageNames.some((known) => known === name));
  if (unknown === undefined) return [...earlier, ...names];
  throw new InvalidArgumentError(`There is no image "${unknown}"; there are ${extraImageNames.join(", ")}.`);
}

function webAddress(text: string): string {
  if (/^https?:\/\/[^@?#]+$/.test(text) && URL.canParse(text)) return text;
  throw new InvalidArgumentError("It must be an http or https URL, with no user and no query.");
}

export function prometheusUrl(): Option {
  return new Option("--prometheus-url <url>", "the Prometheus that answers promql conditions").argParser(
    webAddress,
  );
}

export function listenAddress(text: string): { host?: string; port: number } {
  const [, host, port] = /^\[?(.*?)\]?:(\d+)$/.exec(text) ?? [];
  if (Number(port) < 65_536) return { host: host || undefined, port: Number(port) };
  throw new InvalidArgumentError("It must be :PORT or HOST:PORT.");
}

export function objectName(text: string): string {
  if (dnsName.test(text)) return text;
  throw new InvalidArgumentError("It must be the name of a Kubernetes object.");
}

/** Parses resource quantities such as `cpu=100m,memory=128Mi`. */
export function quantities(text: string): Record<string, string> {
  const pairs = text ? text.split(",") : [];
  if (pairs.every((pair) => /^(cpu|memory|ephemeral-storage)=\d+(\.\d+)?([KMGT]i|[mkMGT])?$/.test(pair)))
    return Object.fromEntries(pairs.map((pair) => pair.split("=") as [string, string]));
  throw new InvalidArgumentError("It must be like cpu=100m,memory=128Mi.");
}

export function withIngressOptions(command: Command): Command {
  return command
    .option(
      "--ingress-domain <domain>",
      "publish Frisbee Services that have ingressPort under this domain",
      domainName,
    )
    .option("--ingress-class <name>", "the class of their Ingresses, if not the default", objectName);
}

/** Adds the options of a command that runs controllers. */
export function withControllerOptions(command: Command): Command {
  return withIngressOptions(command)
    .addOption(clusterDomain())
    .addOption(prometheusUrl())
    .option("--prometheus-token-file <file>", "a file with a bearer token for it");
}

export function output(): Option {
  return new Option("-o, --output <format>", "the format of the output").choices(["json", "yaml"]);
}

/** Adds the options of a command that talks to a cluster. */
export function withConnectionOptions(
  command: Command,
  namespace = "the namespace, if not that of the context",
): Command {
  return command
    .option("-n, --namespace <name>", namespace)
    .option("--kubeconfig <file>", "the kubeconfig, if not KUBECONFIG or ~/.kube/config")
    .option("--context <name>", "the context, if not the current one")
    .addOption(new Option("--sandbox", "use the local sandbox").conflicts(["kubeconfig", "context"]));
}
