import { provenanceOf } from "../../controller/provenance.ts";
import { gpuResource, quantityValue } from "../../schema/fields.ts";
import { duration, printable } from "../../terminal/terminal.ts";
import type { Demand, Stored } from "../../terminal/view.ts";
import { workedMs } from "./activity.ts";
import { descendantsOf, type Entry, lineageOf } from "./entries.ts";

/** The columns that `status -o wide` adds. */
export const wideHeading = [
  "RUNTIME",
  "TIME",
  "LIMIT",
  "QUEUE",
  "SUBMITTER",
  "PODS",
  "CPU",
  "MEMORY",
  "GPUS",
];

function submitterOf(entry: Entry): string | undefined {
  const own = (object: Stored & { status?: { record?: { submitter?: string } } }): string | undefined =>
    object.status?.record?.submitter ?? provenanceOf(object).submitter;
  return lineageOf(entry)
    .map(({ object }) => own(object))
    .find(Boolean);
}

/** The pods, and the CPUs, bytes of memory and GPUs of each. Kubernetes takes the limit for a request that is missing. */
function amountsOf({ pods, containers }: Demand): number[] {
  const stated = containers.flatMap((each) => Object.entries({ ...each?.limits, ...each?.requests }));
  const total = (name: RegExp): number =>
    stated.reduce((sum, [resource, amount]) => sum + (name.test(resource) ? quantityValue(amount) : 0), 0);
  return [pods, total(/^cpu$/), total(/^memory$/), total(gpuResource)];
}

/** Reading a spec takes time, and `--watch` draws a parent of a thousand children four times a second. */
const amountsBySpec = new WeakMap<object, number[] | undefined>();

function amountsAskedBy({ view, object }: Entry): number[] | undefined {
  const { spec = object } = object as { spec?: object };
  if (!amountsBySpec.has(spec)) {
    const demand = view.demand?.(object);
    amountsBySpec.set(spec, demand && amountsOf(demand));
  }
  return amountsBySpec.get(spec);
}

const plainly = (amount: number): string => String(Number(amount.toFixed(3)));

function inBinaryUnits(bytes: number): string {
  return bytes >= 2 ** 30 ? `${Number((bytes / 2 ** 30).toFixed(1))}Gi` : `${Math.ceil(bytes / 2 ** 20)}Mi`;
}

/** A parent asks for nothing itself, so its cells have the range of its descendants. */
function demandCells(entry: Entry): (string | undefined)[] {
  const all = [entry, ...descendantsOf(entry)].map(amountsAskedBy);
  return [plainly, plainly, inBinaryUnits, plainly].map((format, column) => {
    const stated = all.flatMap((amounts) => amounts?.[column] || []);
    const ends = stated.length > 0 ? [Math.min(...stated), Math.max(...stated)] : [];
    return [...new Set(ends.map(format))].join("-") || undefined;
  });
}

export function wideCells(entry: Entry, now: number): string[] {
  const { runtime, limit, queue } = entry.view.wide?.(entry.object) ?? {};
  const worked = workedMs(entry.activity, now);
  const time = worked === undefined ? undefined : duration(worked);
  return [runtime, time, limit, queue, submitterOf(entry), ...demandCells(entry)].map((cell) =>
    printable(cell ?? "-"),
  );
}
