import fc from "fast-check";
import { calls } from "../../src/frisbee/call/api/call.ts";
import { scenarios } from "../../src/frisbee/scenario/api/status.ts";
import { batches } from "../../src/infinispan/api/batch.ts";
import { awkwardText } from "../support/awkward-text.ts";
import { onServer, reasonOf } from "../support/batch-site.ts";
import { selector } from "../support/frisbee-site.ts";
import { restRequest } from "../support/infinispan-server.ts";
import { miniCluster } from "./minicluster.ts";

/*
 * Each kind of work leaves a mark outside Kubernetes whenever a part of it runs. For a Call or a Batch, `marks` reads
 * those, and `reported` gives the outcome that status has for each part: "succeeded", "failed", "not run", "unknown",
 * or "unexpected" for anything else. A MiniCluster may run several times, so it has a `check` of its own.
 */

const failureCode = 3;

/** How many pods each Call runs in. */
export const targets = 3;

const call = {
  resource: calls,
  /** A Call's commands are lost when the operator that runs them is. */
  dependsOnOperator: true,
  spec: (_, { id, text, fails }) => ({
    selector,
    concurrency: 2,
    tolerate: { failedJobs: targets },
    command: [
      "sh",
      "-c",
      `hostname >>/shared/${id}; printf %s "$0" >/shared/${id}.text; sleep 0.4; exit ${fails ? failureCode : 0}`,
      text,
    ],
  }),
  marks: (site, { id }) => site.lines(id),
  reported: ({ phase, results = [] }) => {
    const words = {
      Success: "succeeded",
      CommandFailed: "failed",
      NotRun: "not run",
      OutcomeUnknown: "unknown",
    };
    const reported = results.map((result) => [
      result.target,
      words[result.reason ?? result.phase] ?? "unexpected",
    ]);
    // The Call tolerates the failure of every job, so as a whole it must succeed.
    return {
      ...Object.fromEntries(reported),
      ...(phase === "Success" && results.length === targets ? {} : { "the whole": "unexpected" }),
    };
  },
};

const batch = {
  resource: batches,
  // With `continue`, a second run would get past the counter that exists, and add to it.
  spec: (_, { id, fails }) =>
    onServer(`create counter --type=strong ${id}\nadd ${id}\n${fails ? "put --cache=nosuch k v" : ""}`, {
      onError: "continue",
    }),
  marks: async (_, { id }) => Array(Number(await restRequest(`counters/${id}`)) || 0).fill("script"),
  reported: (status) => ({
    script: { Completed: "succeeded", CommandFailed: "failed" }[reasonOf(status)] ?? "unknown",
  }),
};

/** A sweep of two Calls, and then a third, which runs however those went. Each leaves its mark in one pod. */
const scenario = {
  resource: scenarios,
  dependsOnOperator: true,
  spec: (site, work) => {
    const body = call.spec(site, work);
    const [shell, flag, line, text] = body.command;
    const marking = `[ $(hostname) = web-1 ] || exit 0; ${line.replace("hostname", "echo $PART")}`;
    const step = (name, values, fields) => ({
      name: `${work.id}-${name}`,
      action: "Call",
      matrix: [{ name: "PART", values }],
      tolerate: { failedJobs: values.length },
      call: { selector, command: [shell, flag, marking, text] },
      ...fields,
    });
    return {
      actions: [
        step("sweep", ["a", "b"]),
        step("last", ["c"], { depends: { finished: [`${work.id}-sweep`] } }),
      ],
    };
  },
  marks: call.marks,
  reported: ({ phase, steps = [] }) => {
    const children = steps.flatMap((step) => step.children ?? []);
    const wordFor = (child) =>
      child?.phase === "Success"
        ? "succeeded"
        : child?.message?.endsWith(`exited with ${failureCode}`)
          ? "failed"
          : "unknown";
    const parts = ["a", "b", "c"].map((part, index) => [part, wordFor(children[index])]);
    // A lost step would leave a child without an attempt.
    const isWhole = phase === "Success" && children.map(({ attempts }) => attempts).join() === "1,1,1";
    return { ...Object.fromEntries(parts), ...(isWhole ? {} : { "the whole": "unexpected" }) };
  },
};

export const kinds = { miniCluster, call, batch, scenario };

let count = 0;

/** Creates a piece of work. Its id is unique, even if it reuses the name of deleted work. */
export async function createWork(site, random, kind, { name = `w${count}`, ...fields } = {}) {
  const [text] = fc.sample(awkwardText, { seed: random.below(1e9), numRuns: 1 });
  const work = {
    kind,
    name,
    id: `${site.namespace}-${count++}`,
    text,
    fails: random.below(3) === 0,
    ...fields,
  };
  const { metadata } = await site.add(kind.resource, name, { spec: kind.spec(site, work, random) });
  return Object.assign(work, { uid: metadata.uid });
}
