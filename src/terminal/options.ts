import { type Command, InvalidArgumentError, Option } from "commander";
import { durationMs } from "../schema/duration.ts";
import { quantityPattern, quantityValue } from "../schema/fields.ts";

/** The options, and the parsers of their values, that both the shared commands and a kind's own commands use. */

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

/** The flags that `withConnectionOptions` adds. */
export interface ConnectionFlags {
  kubeconfig?: string;
  context?: string;
  namespace?: string;
  sandbox?: boolean;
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

export const filesArgument = ["<file...>", "manifests: files, folders, or - for standard input"] as const;
export const rankOption = [
  "--rank <index>",
  "the pod, counting from 0, if not the lead",
  wholeNumber(0),
] as const;
export const overwriteOption = [
  "--overwrite",
  "let an upload replace newer files, and a download those that differ",
] as const;

/** Slurm's units are powers of two, and it reads a bare number as megabytes where Kubernetes reads bytes. */
export function byteAmount(text: string): string {
  const [, number, unit] = /^([\d.]+)([KMGT])(?:i|i?B)?$/i.exec(text) ?? [];
  const quantity = `${number}${unit?.toUpperCase()}i`;
  if (quantityPattern.test(quantity) && quantityValue(quantity) > 0) return quantity;
  throw new InvalidArgumentError("It must be a size with a unit, such as 512M or 4G.");
}
