import { isDeepStrictEqual } from "node:util";
import type { Client } from "../../kube/client.ts";
import { ownerReferences } from "../../runtime/ownership.ts";
import { together } from "../../runtime/together.ts";
import { type ControllerFlags, settingsFrom } from "../controllers.ts";
import { tell } from "../terminal.ts";
import { isOver, type Stored, type Workload } from "../workload.ts";
import { standIn } from "./stand-in.ts";

export interface Work {
  workload: Workload;
  object: Stored;
}

export interface Outcome {
  /** Each object, as it was last seen. */
  works: Work[];
  /** Whether this process was a controller at some point. */
  stoodIn: boolean;
}

/** Follows the objects until each is done, and controls those that no operator does. */
export async function attendAll(
  client: Client,
  works: Work[],
  flags: ControllerFlags,
  stop: AbortSignal,
): Promise<Outcome> {
  const done = new AbortController();
  const signal = AbortSignal.any([stop, done.signal]);
  const attended = new Set<Work>();
  let stoodIn = false;
  const groupOf = ({ workload, object }: Work): string =>
    `${workload.controller}/${object.metadata.namespace}`;
  const controllers = [...new Map(works.map((work) => [groupOf(work), work])).values()].map((sample) => {
    const own = works.filter((work) => groupOf(work) === groupOf(sample));
    return standIn(client, {
      ...settingsFrom(flags),
      controller: sample.workload.controller,
      namespace: sample.object.metadata.namespace ?? "",
      names: own.map(({ object }) => object.metadata.name),
      owners: own
        .flatMap(({ workload, object }) => ownerReferences(workload.resource, object) ?? [])
        .map((owner) => ({ ...owner, controller: false })),
      actsForOthers: false,
      signal,
      isAttended: () => own.some((work) => attended.has(work) || work.workload.isHeld?.(work.object)),
      onStart: () => void (stoodIn = true),
    });
  });
  const startedAt = Date.now();
  const attend = async (work: Work): Promise<Work> => {
    const { workload, object } = work;
    if (isOver(object))
      tell(`${object.metadata.name} has run already, and this is its result. Delete it to run it again.`);
    const onChange = (seen: Stored): void =>
      void (isDeepStrictEqual(object.status, seen.status) || attended.add(work));
    const isOneOfMany = works.filter((other) => other.workload === workload).length > 1;
    return {
      workload,
      object: await workload.attend(object, { client, signal, startedAt, onChange, isOneOfMany }),
    };
  };
  const ends = Promise.all(works.map(attend)).finally(() => done.abort());
  const [last] = await together([ends, Promise.all(controllers).finally(() => done.abort())]);
  return { works: last, stoodIn };
}
