import { Cache } from "../controller/cache.ts";
import { pause } from "../kube/backoff.ts";
import type { Resource } from "../kube/resources.ts";
import { pods } from "../kube/resources.ts";
import { InputError } from "../terminal/errors.ts";
import { withAimedHints } from "../terminal/hints.ts";
import { interruptSignal } from "../terminal/interrupt.ts";
import type { ConnectionFlags } from "../terminal/options.ts";
import { type Format, serialize, serializeAll } from "../terminal/serialize.ts";
import { paint, phaseStyle, print, printable, printStderr, quietLog } from "../terminal/terminal.ts";
import { addressOf, describeStatus, hasFinished } from "../terminal/view.ts";
import { connect } from "./connection.ts";
import { statusRefresher } from "./fresh-status.ts";
import { adviceFor } from "./job-id.ts";
import { type Entry, type ListScope, lineageOf, unindexed, watchEntries } from "./listing/entries.ts";
import { type Filter, isFiltering, passes } from "./listing/filter.ts";
import { drawTable } from "./listing/table.ts";
import { recordLines } from "./run-again.ts";
import { anyOf, findTarget, workResources } from "./target.ts";

interface Flags extends ConnectionFlags, Filter {
  children?: boolean;
  allNamespaces?: boolean;
  watch?: boolean;
  output?: Format | "wide";
}

interface StatusOptions extends ListScope {
  output?: Format;
}

/** Renders the current state of the watched objects. `isLast` is set when no more changes will come. */
type Draw = () => Promise<Drawing> | Drawing;

interface Drawing {
  text: string;
  isLast?: boolean;
}

/** How often `--watch` asks an object's pods for what its status lacks. */
const inquiryMs = 3000;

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
    const lines = [...view.describe(object, members.ownedBy(""), Date.now()), ...inquiry.lines];
    return {
      text: [
        ...[heading, ...[adviceFor(object) ?? []].flat(), ...lines].map(withAimedHints),
        ...recordLines(object, flags),
      ].join("\n"),
      isLast: hasFinished(object),
    };
  };
}

/** Lists all work, or with a target that object and its descendants. */
async function openList(options: StatusOptions, target: string | undefined, flags: Flags): Promise<Draw> {
  const { client, namespace, output } = options;
  const top = target ? (await findTarget(client, namespace ?? "", target)).object.metadata.uid : undefined;
  const isInScope = (entry: Entry): boolean =>
    !top || lineageOf(entry).some(({ object }) => object.metadata.uid === top);
  const list = await watchEntries(options);
  return () => {
    const all = list();
    const chosen = all.filter((entry) => isInScope(entry) && passes(entry, flags));
    if (output)
      return {
        text: serializeAll(
          chosen.map(({ object }) => object),
          output,
        ),
      };
    const style = {
      hasNamespaces: !namespace,
      isWide: flags.output === "wide",
      isUnfolded: flags.children ?? !!top,
      columns: process.stdout.isTTY ? process.stdout.columns : undefined,
    };
    return { text: drawTable(all, chosen, { ...style, now: Date.now() }) };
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
    const comparable =
      isLive || output ? text : text.replace(/ +\d+[smhd](\d+[sm])?\b/g, "").replace(/ +/g, " ");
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
  if (target && flags.allNamespaces)
    throw new InputError(
      "a name is looked up in one namespace; give -n, or leave the name out to list them all",
    );
  const { client, namespace } = connect(flags);
  const signal = interruptSignal();
  const options = {
    client,
    signal,
    output: flags.output === "wide" ? undefined : flags.output,
    isWatching: !!flags.watch,
    namespace: flags.allNamespaces ? undefined : namespace,
  };
  const isOneObject = target && !isFiltering(flags) && !flags.children;
  const draw = await (isOneObject ? openObject(options, target, flags) : openList(options, target, flags));
  if (signal.aborted) return void (process.exitCode = signal.reason as number);
  if (flags.watch) return keepDrawing(draw, options);
  const { text } = await draw();
  if (text) print(text);
  else
    printStderr(
      `No ${isFiltering(flags) ? "work matches" : anyOf(workResources.map(pluralOf))}${options.namespace ? ` in the namespace ${namespace}` : ""}.`,
    );
}
