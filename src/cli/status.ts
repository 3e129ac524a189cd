import { Cache } from "../controller/cache.ts";
import { pause } from "../kube/backoff.ts";
import type { Client } from "../kube/client.ts";
import { keyOf } from "../kube/objects.ts";
import type { Resource } from "../kube/resources.ts";
import { pods } from "../kube/resources.ts";
import { interruptSignal } from "../terminal/interrupt.ts";
import { type Format, serialize, serializeAll } from "../terminal/serialize.ts";
import {
  duration,
  paint,
  phaseStyle,
  print,
  printable,
  printStderr,
  quietLog,
  table,
} from "../terminal/terminal.ts";
import { addressOf, describeStatus, hasFinished, type Stored, type View } from "../terminal/view.ts";
import { type ConnectionFlags, connect } from "./connection.ts";
import { anyOf, findTarget, forEachServed, loadViews, workResources } from "./target.ts";

interface Flags extends ConnectionFlags {
  allNamespaces?: boolean;
  watch?: boolean;
  output?: Format;
}

interface StatusOptions {
  client: Client;
  namespace?: string;
  output?: Format;
  signal: AbortSignal;
}

/** Renders the current state of the watched objects. `isLast` is set when no more changes will come. */
type Draw = () => { text: string; isLast?: boolean };

/** Cache options that put every object under the owner key "", since this command needs no index. */
const unindexed = { ownerKey: (): string => "", onChange: (): void => undefined };

async function openObject(
  { client, namespace, output, signal }: StatusOptions,
  target: string,
): Promise<Draw> {
  const { view, object: found } = await findTarget(client, namespace ?? "", target);
  const { name } = found.metadata;
  const objects = new Cache(view.resource, {
    ...unindexed,
    namespace,
    fieldSelector: `metadata.name=${name}`,
  });
  const members = new Cache(pods, { ...unindexed, namespace, labelSelector: `${view.podLabel}=${name}` });
  const caches = [objects, ...(view.podLabel && !output ? [members] : [])];
  await Promise.all(caches.map((cache) => cache.start(client, quietLog, signal)));
  const address = addressOf(view.resource, found);
  return () => {
    const [object] = objects.ownedBy("");
    if (!object) return { text: output ? "" : `${address} was deleted`, isLast: true };
    if (output) return { text: serialize(object, output), isLast: hasFinished(object) };
    const heading = `${address}  ${paint(phaseStyle(object.status?.phase), printable(describeStatus(object)))}`;
    const lines = view.describe(object, members.ownedBy(""), Date.now());
    return { text: [heading, ...lines].join("\n"), isLast: hasFinished(object) };
  };
}

function rowOf(view: View, object: Stored): string[] {
  const { metadata, status } = object;
  return [
    metadata.namespace ?? "",
    addressOf(view.resource, object),
    status?.phase ?? "",
    view.fraction?.(object) ?? "",
    duration(Date.now() - Date.parse(metadata.creationTimestamp ?? "")),
    printable(status?.message ?? (status?.phase ? "" : "no operator has seen it")),
  ];
}

async function openList({ client, namespace, output, signal }: StatusOptions): Promise<Draw> {
  const served = await forEachServed(await loadViews(), async ({ view }) => {
    const cache = new Cache(view.resource, { ...unindexed, namespace });
    await cache.start(client, quietLog, signal);
    return { view, cache };
  });
  return () => {
    const all = served.flatMap(({ view, cache }) =>
      cache
        .ownedBy("")
        .sort((a, b) => keyOf(a).localeCompare(keyOf(b)))
        .map((object) => ({ view, object })),
    );
    if (output)
      return {
        text: serializeAll(
          all.map(({ object }) => object),
          output,
        ),
      };
    const heading = ["NAMESPACE", "NAME", "PHASE", "READY", "AGE", "MESSAGE"];
    const rows = [heading, ...all.map(({ view, object }) => rowOf(view, object))];
    return { text: all.length > 0 ? table(rows.map((row) => row.slice(namespace ? 1 : 0))) : "" };
  };
}

/**
 * Keeps showing changes. A terminal is redrawn in place. A pipe or a file gets the text again only when more
 * than its ages and durations have changed.
 */
async function keepDrawing(draw: Draw, { output, signal }: StatusOptions): Promise<void> {
  const isLive = process.stdout.isTTY && !output;
  let shown: string | undefined;
  for (; !signal.aborted; await pause(250, signal)) {
    const { text, isLast } = draw();
    const comparable = isLive || output ? text : text.replace(/ +\d+[smhd](\d+[sm])?\b/g, "");
    if (comparable !== shown && (text || isLive))
      print(
        `${isLive ? "\x1b[H\x1b[J" : ""}${shown && output === "yaml" ? "---\n" : ""}${text}${output ? "" : "\n"}`,
      );
    shown = comparable;
    if (isLast) return;
  }
}

/** The plural of a kind's name, with its capitals, such as "MiniClusters". */
function pluralOf({ kind, plural }: Resource): string {
  return plural.replace(kind.toLowerCase(), kind);
}

export async function status(target: string | undefined, flags: Flags): Promise<void> {
  const { client, namespace } = connect(flags);
  const signal = interruptSignal();
  const options = {
    client,
    signal,
    output: flags.output,
    namespace: flags.allNamespaces && !target ? undefined : namespace,
  };
  const draw = await (target ? openObject(options, target) : openList(options));
  if (signal.aborted) return void (process.exitCode = signal.reason as number);
  if (flags.watch) return keepDrawing(draw, options);
  const { text } = draw();
  if (text) print(text);
  else
    printStderr(
      `No ${anyOf(workResources.map(pluralOf))}${options.namespace ? ` in the namespace ${namespace}` : ""}.`,
    );
}
