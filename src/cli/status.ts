import { miniClusters } from "../api/minicluster/kind.ts";
import { labels } from "../api/minicluster/names.ts";
import { isFinal } from "../api/minicluster/status.ts";
import { pause } from "../kube/backoff.ts";
import type { Client } from "../kube/client.ts";
import { pods } from "../kube/resources.ts";
import { Cache } from "../runtime/cache.ts";
import { type ConnectionFlags, connect } from "./connection.ts";
import { quietLog } from "./run/controllers.ts";
import { type Format, serialize, serializeAll } from "./serialize.ts";
import { describeCluster, listClusters } from "./status-view.ts";
import { findCluster, ranksIn } from "./target.ts";
import { interruption, print, tell } from "./terminal.ts";

interface Flags extends ConnectionFlags {
  allNamespaces?: boolean;
  watch?: boolean;
  output?: Format;
}

interface View {
  text: string;
  isLast?: boolean;
}

/** Starts watching, and resolves with a function that draws the present state. */
async function openView(
  client: Client,
  scope: { namespace?: string; name?: string },
  flags: Flags,
  signal: AbortSignal,
): Promise<() => View> {
  const { namespace, name } = scope;
  const unindexed = { namespace, ownerKey: (): string => "", onChange: (): void => undefined };
  const clusters = new Cache(miniClusters, { ...unindexed, fieldSelector: name && `metadata.name=${name}` });
  const members = new Cache(pods, { ...unindexed, labelSelector: `${labels.cluster}=${name}` });
  await Promise.all(
    [clusters, ...(name && !flags.output ? [members] : [])].map((cache) =>
      cache.start(client, quietLog, signal),
    ),
  );
  return () => {
    const all = clusters
      .ownedBy("")
      .sort((a, b) =>
        `${a.metadata.namespace}/${a.metadata.name}`.localeCompare(
          `${b.metadata.namespace}/${b.metadata.name}`,
        ),
      );
    const [cluster] = all;
    if (!name)
      return {
        text: flags.output
          ? serializeAll(all, flags.output)
          : cluster
            ? listClusters(all, !namespace, Date.now())
            : "",
      };
    if (!cluster) return { text: flags.output ? "" : `minicluster/${name} was deleted`, isLast: true };
    const text = flags.output
      ? serialize(cluster, flags.output)
      : describeCluster(cluster, ranksIn(cluster, members.ownedBy("")), Date.now());
    return { text, isLast: isFinal(cluster.status?.phase) };
  };
}

/** A terminal is redrawn. Anything else gets a new view when more than the clock has changed. */
async function keepDrawing(draw: () => View, { output }: Flags, signal: AbortSignal): Promise<void> {
  const isLive = process.stdout.isTTY && !output;
  let shown: string | undefined;
  for (; !signal.aborted; await pause(250, signal)) {
    const { text, isLast } = draw();
    const essence = isLive || output ? text : text.replace(/ +\d+[smhd](\d+[sm])?\b/g, "");
    if (essence !== shown && (text || isLive))
      print(
        `${isLive ? "\x1b[H\x1b[J" : ""}${shown && output === "yaml" ? "---\n" : ""}${text}${output ? "" : "\n"}`,
      );
    shown = essence;
    if (isLast) return;
  }
}

export async function status(target: string | undefined, flags: Flags): Promise<void> {
  const { client, namespace } = connect(flags);
  const name = target && (await findCluster(client, namespace, target)).metadata.name;
  const signal = interruption();
  const scope = { namespace: flags.allNamespaces && !name ? undefined : namespace, name };
  const draw = await openView(client, scope, flags, signal);
  if (signal.aborted) return void (process.exitCode = signal.reason as number);
  if (flags.watch) return keepDrawing(draw, flags, signal);
  const { text } = draw();
  if (text) print(text);
  else tell(`No MiniClusters${scope.namespace ? ` in the namespace ${namespace}` : ""}.`);
}
