import type { Pod } from "../../../../agent/pod.ts";
import type { Broker } from "./broker.ts";
import { parseIdset } from "./idset.ts";

/** Tells whether a job failed because it lost a worker, or by its own fault. Flux gives both the same exit code. */

/** The ranks that have gone offline since then, unless a resize has removed them. */
async function lostRanks(broker: Broker, pod: Pod, since: number): Promise<Set<number>> {
  const { maxSize } = pod.settings;
  const log = await broker.flux(["resource", "eventlog"]);
  const { stdout } =
    log.code === 0 ? log : await broker.flux(["kvs", "eventlog", "get", "resource.eventlog"]);
  const events = [...stdout.matchAll(/^([\d.]+) offline (.*)/gm)].filter(
    ([, time]) => Number(time) * 1000 >= since,
  );
  const ranks = events.flatMap(([, , context = ""]) => parseIdset(/\d[\d,-]*/.exec(context)?.[0] ?? ""));
  return new Set(ranks.filter((rank) => rank < (pod.wantedSize ?? maxSize) || rank >= maxSize));
}

/** Whether a job has been cut short on a lost rank since `began`. A rank that went before `grownAt` was removed by a resize. */
export async function hasJobLostWorker(
  broker: Broker,
  pod: Pod,
  began: number,
  grownAt: number,
): Promise<boolean> {
  const { stdout } = await broker.flux([
    "jobs",
    "-a",
    "-no",
    "{t_cleanup} {exception.occurred} [{ranks}] {exception.note}",
  ]);
  const jobs = [...stdout.matchAll(/^([\d.]+) True \[(.*?)\] (.*)/gm)].filter(
    ([, ended]) => !Number(ended) || Number(ended) >= Math.floor(began / 1000),
  );
  // Older versions give no other sign than the exception's text.
  if (jobs.some(([, , , note = ""]) => /lost contact with job shell|node failure on/.test(note))) return true;
  const lost = jobs.length > 0 ? await lostRanks(broker, pod, Math.max(began, grownAt)) : new Set();
  return jobs.some(([, , ranks = ""]) => parseIdset(ranks).some((rank) => lost.has(rank)));
}
