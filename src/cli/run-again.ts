import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { type CommandLine, decodeCommand, formatCommand, quoteWord } from "../controller/command-line.ts";
import { controllerOf, rootName } from "../controller/ownership.ts";
import { provenanceOf } from "../controller/provenance.ts";
import { parseExport } from "../protocol/slurm/values.ts";
import type { ConnectionFlags } from "../terminal/options.ts";
import { printable } from "../terminal/terminal.ts";
import type { Stored } from "../terminal/view.ts";

/** The lines of `status NAME` that say what was run, and give the command that runs it again. */

type Recorded = Stored & {
  status?: { record?: { image?: string; imageDigest?: string; pinnedImage?: string; inputsDigest?: string } };
};

/** The options with which the command reaches the cluster that the user is looking at, from any folder. */
function connectionOptions(
  { metadata }: Stored,
  { sandbox, kubeconfig, context }: ConnectionFlags,
): string[] {
  return [
    `--namespace=${metadata.namespace}`,
    ...(sandbox ? ["--sandbox"] : []),
    ...(kubeconfig ? [`--kubeconfig=${resolve(kubeconfig)}`] : []),
    ...(context ? [`--context=${context}`] : []),
  ];
}

function valuesOf({ options }: CommandLine, name: string): string[] {
  return options.flatMap((each) => (each.startsWith(`--${name}=`) ? each.slice(name.length + 3) : []));
}

/** A manifest fixes the name of its work. Any other command can do without its name, and so leaves this work alone. */
function mustReplace(line: CommandLine, { metadata }: Stored): boolean {
  return !metadata.generateName && (line.name === "run" || valuesOf(line, "file").length > 0);
}

function optionsAgain(line: CommandLine, object: Recorded): string[] {
  const image = line.name === "run" ? undefined : object.status?.record?.pinnedImage;
  const isReplaced = mustReplace(line, object);
  const dropped = [
    ...["replace", "kubeconfig", "context", "sandbox", "namespace"],
    ...(isReplaced ? [] : ["name"]),
    ...(image ? ["image"] : []),
  ];
  return [
    ...(isReplaced ? ["--replace"] : []),
    ...(image ? [`--image=${image}`] : []),
    ...line.options.filter((option) => !dropped.includes(option.slice(2).split("=")[0]!)),
  ];
}

function commandLines(object: Recorded, flags: ConnectionFlags): string[] {
  const { command, directory, stdin } = provenanceOf(object);
  const line = decodeCommand(command);
  if (!line) return [];
  if (line.isCut) return ["its command was too long to keep whole, and began:", `  ${formatCommand(line)}`];
  const options = [...connectionOptions(object, flags), ...optionsAgain(line, object)];
  const again = formatCommand({ ...line, options }) + (stdin && stdin !== "-" ? ` <${quoteWord(stdin)}` : "");
  const variables = [
    ...valuesOf(line, "env"),
    ...valuesOf(line, "export").flatMap((text) => parseExport(text).named.map(([name]) => name)),
  ];
  const conditions = [
    mustReplace(line, object) && "which deletes this run",
    variables.length > 0 && `with ${[...new Set(variables)].join(", ")} exported`,
    stdin === "-" && "with the same standard input",
    directory && !existsSync(directory) && "on the machine that has its folder",
  ];
  const what = controllerOf(object) ? `all of ${rootName(object)}` : "it";
  return [
    printable(`${[`to run ${what} again`, ...conditions].filter(Boolean).join(", ")}:`),
    `  ${directory && directory !== process.cwd() ? `(cd ${quoteWord(directory)} && ${again})` : again}`,
  ];
}

export function recordLines(object: Recorded, flags: ConnectionFlags): string[] {
  const { submitter, uploadDigest } = provenanceOf(object);
  const { image, imageDigest, inputsDigest } = object.status?.record ?? {};
  const facts = [
    image && `image: ${image}${imageDigest && !image.endsWith(imageDigest) ? ` (${imageDigest})` : ""}`,
    inputsDigest ? `inputs: ${inputsDigest}` : uploadDigest && `upload: ${uploadDigest}`,
    submitter && `submitted by: ${submitter}`,
  ];
  const lines = [...facts.flatMap((fact) => (fact ? printable(fact) : [])), ...commandLines(object, flags)];
  return lines.length > 0 ? ["", ...lines] : [];
}
