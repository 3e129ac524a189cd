import { type Command, InvalidArgumentError, Option } from "commander";
import type { Kind } from "../kind.ts";
import { kinds } from "../kinds.ts";
import { extraImageNames } from "../sandbox/layout.ts";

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
