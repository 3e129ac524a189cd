import { Cache } from "../controller/cache.ts";
import { pause } from "../kube/backoff.ts";
import type { Client } from "../kube/client.ts";
import { keyOf } from "../kube/objects.ts";
import type { Resource } from "../kube/resources.ts";
import { pods } from "../kube/resources.ts";
import { interruptSignal } from "../terminal/interrupt.ts";
import type { ConnectionFlags } from "../terminal/options.ts";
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
import { connect } from "./connection.ts";
import { statusRefresher } from "./fresh-status.ts";
import { adviceFor } from "./job-id.ts";
import { recordLines } from "./run-again.ts";
import { anyOf, findTarget, forEachServed, loadViews, workResources } from "./target.ts";

interface Flags extends ConnectionFlags {
  allNamespaces?: boolean;
  watch?: boolean;
  output?: Format | "wide";
}

interface StatusOptions {
  client: Client;
  namespace?: string;
  output?: Format;
  isWide: boolean;
  isWatching: boolean;
  signal: AbortSignal;
}

/** Renders the current state of the watched objects. `isLast` is set when no more changes will come. */
type Draw = () => Promise<Drawing> | Drawing;

interface Drawing {
  text: string;
  isLast?: boolean;
}

/** How often `--watch` asks an object's pods for what its status lacks. */
const inquiryMs = 3000;

/** Cache options that put every object under the owner key "", since this command needs no index. */
const unindexed = { ownerKey: (): string => "", onChange: (): void => undefined };

async function openObject(options: StatusOptions, target: string, flags: Flags): Promise<Draw> {
  const { client, namespace, output, signal } = options;
  const { kind, view, object: found } = await findTarget(client, namespace ?? "", target);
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
  const refresh = await statusRefresher({ ...options, name }, { kind, view }, [found]);
  let inquiry = { lines: [] as string[], at: -Infinity };
  return async () => {
    const [stored] = objects.ownedBy("");
    if (!stored) return { text: output ? "" : `${address} was deleted`, isLast: true };
    const object = refresh(stored);
    if (output) return { text: serialize(object, output), isLast: hasFinished(object) };
    const heading = `${address}  ${paint(phaseStyle(object.status?.phase), printable(describeStatus(object)))}`;
    if (Date.now() > inquiry.at + inquiryMs)
      inquiry = { lines: (await view.inquire?.(client, object)) ?? [], at: Date.now() };
    const lines = [
      ...view.describe(object, members.ownedBy(""), Date.now()),
      ...inquiry.lines,
      ...recordLines(object, flags),
    ];
    return {
      text: [heading, ...[adviceFor(object) ?? []].flat(), ...lines].join("\n"),
      isLast: hasFinished(object),
    };
  };
}

function rowOf(view: View, object: Stored, isWide: boolean): string[] {
  const { metadata, status } = object;
  const { runtime, time, limit, queue } = (isWide && view.wide?.(object, Date.now())) || {};
  return [
    metadata.namespace ?? "",
    addressOf(view.resource, object),
    status?.phase ?? "",
    view.fraction?.(object) ?? "",
    duration(Date.now() - Date.parse(metadata.creationTimestamp ?? "")),
    ...(isWide ? [runtime, time, limit, queue].map((cell) => cell ?? "-") : []),
    printable(status?.message ?? (status?.phase ? "" : "no operator has seen it")),
  ];
}

async function openList(options: StatusOptions): Promise<Draw> {
  const { client, namespace, output, signal, isWide } = options;
  const served = await forEachServed(await loadViews(), async ({ kind, view }) => {
    const cache = new Cache(view.resource, { ...unindexed, namespace });
    await cache.start(client, quietLog, signal);
    return { view, cache, refresh: await statusRefresher(options, { kind, view }, cache.ownedBy("")) };
  });
  return () => {
    const all = served.flatMap(({ view, cache, refresh }) =>
      cache
        .ownedBy("")
        .sort((a, b) => keyOf(a).localeCompare(keyOf(b)))
        .map((object) => ({ view, object: refresh(object) })),
    );
    if (output)
      return {
        text: serializeAll(
          all.map(({ object }) => object),
          output,
        ),
      };
    const heading = [
      "NAMESPACE",
      "NAME",
      "PHASE",
      "READY",
      "AGE",
      ...(isWide ? ["RUNTIME", "TIME", "LIMIT", "QUEUE"] : []),
      "MESSAGE",
    ];
    const rows = [heading, ...all.map(({ view, object }) => rowOf(view, object, isWide))];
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
    const { text, isLast } = await draw();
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
    output: flags.output === "wide" ? undefined : flags.output,
    isWide: flags.output === "wide",
    isWatching: !!flags.watch,
    namespace: flags.allNamespaces && !target ? undefined : namespace,
  };
  const draw = await (target ? openObject(options, target, flags) : openList(options));
  if (signal.aborted) return void (process.exitCode = signal.reason as number);
  if (flags.watch) return keepDrawing(draw, options);
  const { text } = await draw();
  if (text) print(text);
  else
    printStderr(
      `No ${anyOf(workResources.map(pluralOf))}${options.namespace ? ` in the namespace ${namespace}` : ""}.`,
    );
}
