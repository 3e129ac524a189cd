import { isDeepStrictEqual } from "node:util";
import { awaitAll } from "../../controller/await-all.ts";
import { ownerReferences } from "../../controller/ownership.ts";
import type { Client } from "../../kube/client.ts";
import { printStderr } from "../../terminal/terminal.ts";
import { hasFinished, type Stored } from "../../terminal/view.ts";
import { type ControllerFlags, settingsFrom } from "../controllers.ts";
import type { ViewedKind } from "../target.ts";
import { standIn } from "./local-controller.ts";

export interface Work extends ViewedKind {
  object: Stored;
}

export interface Outcome {
  /** Each object, as it was last seen. */
  works: Work[];
  /** Whether this process was a controller at some point. */
  stoodIn: boolean;
}

/** Follows the objects until each is done, and controls those that no operator does. */
export async function followAll(
  client: Client,
  works: Work[],
  flags: ControllerFlags,
  stop: AbortSignal,
): Promise<Outcome> {
  const done = new AbortController();
  const signal = AbortSignal.any([stop, done.signal]);
  const attended = new Set<Work>();
  let stoodIn = false;
  const groupOf = ({ kind, object }: Work): string => `${kind.name}/${object.metadata.namespace}`;
  const controllers = [...new Map(works.map((work) => [groupOf(work), work])).values()].map((sample) => {
    const own = works.filter((work) => groupOf(work) === groupOf(sample));
    return standIn(client, {
      ...settingsFrom(flags),
      kind: sample.kind,
      namespace: sample.object.metadata.namespace ?? "",
      names: own.map(({ object }) => object.metadata.name),
      owners: own
        .flatMap(({ view, object }) => ownerReferences(view.resource, object) ?? [])
        .map((owner) => ({ ...owner, controller: false })),
      actsForOthers: false,
      signal,
      isAttended: () => own.some((work) => attended.has(work) || work.view.isHeld?.(work.object)),
      onStart: () => void (stoodIn = true),
    });
  });
  const startedAt = Date.now();
  const follow = async (work: Work): Promise<Work> => {
    const { view, object } = work;
    if (hasFinished(object))
      printStderr(
        `${object.metadata.name} has run already, and this is its result. Delete it to run it again.`,
      );
    const onChange = (seen: Stored): void =>
      void (isDeepStrictEqual(object.status, seen.status) || attended.add(work));
    const isOneOfMany = works.filter((other) => other.view === view).length > 1;
    return {
      ...work,
      object: await view.follow(object, { client, signal, startedAt, onChange, isOneOfMany }),
    };
  };
  const ends = Promise.all(works.map(follow)).finally(() => done.abort());
  const [last] = await awaitAll([ends, Promise.all(controllers).finally(() => done.abort())]);
  return { works: last, stoodIn };
}
