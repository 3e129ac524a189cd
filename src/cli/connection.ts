import { quote } from "shlex";
import { Client } from "../kube/client.ts";
import { hostFrom } from "../sandbox/layout.ts";
import { Sandbox } from "../sandbox/sandbox.ts";
import { aimHints } from "../terminal/hints.ts";
import type { ConnectionFlags } from "../terminal/options.ts";
import { printStderr } from "../terminal/terminal.ts";

export function openSandbox(name = "default"): Sandbox {
  return new Sandbox(hostFrom(process.env, printStderr), name);
}

/**
 * Makes a client from the connection flags. The namespace is that of `--namespace`, or else the context's.
 */
export function connect(flags: ConnectionFlags): { client: Client; namespace: string } {
  const { kubeconfig, context, namespace, sandbox } = flags;
  const local = sandbox ? openSandbox() : undefined;
  const status = local?.status();
  if (local && !status) throw local.notUp();
  const client = Client.connect({ kubeconfig: status?.kubeconfig ?? kubeconfig, context, env: process.env });
  aimHints(connectionWords(client, namespace, flags));
  return { client, namespace: namespace || client.namespace };
}

/** The flags with which a suggested command reaches the same cluster and namespace, each after a space. */
export function connectionWords(
  client: Client,
  namespace: string | undefined,
  flags: ConnectionFlags,
): string {
  const words = [
    ...(namespace && namespace !== client.namespace ? ["-n", namespace] : []),
    ...(flags.sandbox ? ["--sandbox"] : []),
    ...(flags.kubeconfig ? ["--kubeconfig", flags.kubeconfig] : []),
    ...(flags.context ? ["--context", flags.context] : []),
  ];
  return words.map((word) => ` ${quote(word)}`).join("");
}

/** Boots the sandbox if the flags choose it and it is not up. */
export async function bootIfAsked({ sandbox }: ConnectionFlags): Promise<void> {
  if (!sandbox || openSandbox().status()) return;
  await openSandbox().up();
  printStderr("The sandbox is up, until `muster sandbox down`.");
}
