import { orElse, type Rule } from "../../schema/rules.ts";
import { maximumScriptBytes } from "./names.ts";
import type { Spec } from "./spec.ts";

const hooks = [
  "init",
  "pre",
  "brokerPre",
  "workerPre",
  "servicePre",
  "post",
  "prefix",
  "script",
  "rawScript",
] as const;

function celSize(root: string, path: string): string {
  return `size(${orElse(root, path, "''")})`;
}

const containerSize = ["command", ...hooks.map((hook) => `commands.${hook}`)].map((path) =>
  celSize("c", path),
);

/** The size of the user's text that goes into the entrypoint ConfigMap. */
function textBytesOf({ containers, flux, files = {} }: Spec): number {
  const texts = containers.flatMap(({ command, args = [], commands }) => [
    command,
    ...args,
    ...hooks.map((hook) => commands?.[hook]),
  ]);
  return Buffer.byteLength([...texts, ...Object.values(files), flux?.brokerConfig].join(""));
}

/**
 * The rule that users' text must fit the entrypoint ConfigMap. CEL counts characters and not bytes, so multi-byte
 * text can pass the API server, as can `args` and `files`. The operator then fails the MiniCluster with the same message.
 */
export const scriptSizeRule: Rule<Spec> = {
  field: "containers",
  message: `commands, hooks and brokerConfig must together fit ${maximumScriptBytes / 1024} KiB; put large scripts in the image or a volume`,
  cel: `self.containers.map(c, ${containerSize.join(" + ")}).sum() + ${celSize("self", "flux.brokerConfig")} <= ${maximumScriptBytes}`,
  holds: (spec) => textBytesOf(spec) <= maximumScriptBytes,
};
