import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { listFiles, receive } from "../../src/minicluster/cli/files/receive.ts";
import { askLead, awaitResults } from "../../src/minicluster/cli/files/waiting.ts";
import { chooseResults } from "../../src/protocol/matches.ts";
import { awkwardTree, readTree, writeTree } from "../support/desk.ts";
import { startPod } from "../support/local-pod.ts";
import { folderWith, LocalTransfer } from "../support/local-transfer.ts";

const running = (line) => ({ args: ["sh", "-c", line], workingDir: "work" });

async function podWith(tree) {
  const pod = startPod(running("touch ../began; exec sleep 600"));
  await pod.until("began");
  writeTree(pod.path("work"), tree);
  return pod;
}

async function download(pod, patterns, options) {
  const source = { pod: new LocalTransfer(pod, options), from: "." };
  const { matches, uploaded, before } = await listFiles(source, patterns);
  const { results } = chooseResults(matches, [...uploaded, ...before]);
  const into = join(folderWith(), "pod");
  return { results, into, ...(await receive(source, results, into, { done: 0, total: 0 })) };
}

it("awkward names and many files arrive as they are", async () => {
  const tree = { ...awkwardTree };
  delete tree.link;
  for (let at = 0; at < 700; at++) tree[`many/${at}`] = String(at);
  const { into, problems } = await download(await podWith(tree), ["."]);
  expect([readTree(into), problems]).toEqual([tree, []]);
});

it("a link is followed unless it points within its matched folder", async () => {
  const pod = await podWith({
    "step-9": "9",
    best: { link: "step-9" },
    broken: { link: "nothing" },
    "out/c": "near",
    "out/near": { link: "c" },
    "out/later": { link: "sub/not-yet" },
    "out/up": { link: "../step-9" },
    "out/above": { link: ".." },
  });
  const { results } = await download(pod, ["b*", "out"]);
  expect(Object.fromEntries(results.map(({ name, kind, target }) => [name, target ?? kind]))).toEqual({
    best: "file",
    broken: "missing",
    out: "folder",
    "out/c": "file",
    "out/near": "out/c",
    "out/later": "out/sub/not-yet",
    "out/up": "file",
    "out/above": "astray",
  });
});

it("a log that grows is copied up to its length, and a file that is rewritten is read again", async () => {
  const size = 24e6;
  const pod = await podWith({ log: "a".repeat(size), state: "a".repeat(size) });
  const changing = (change) => {
    let passed = 0;
    const fromPod = (data) => {
      if (passed < 1e6 && (passed += data.length) >= 1e6) change();
      return data;
    };
    return { fromPod };
  };
  const log = await download(
    pod,
    ["log"],
    changing(() => appendFileSync(pod.path("work/log"), "more")),
  );
  expect(log).toMatchObject({ problems: [], warnings: [expect.stringContaining("still being written")] });
  expect(readFileSync(join(log.into, "log"))).toHaveLength(size);
  const state = await download(
    pod,
    ["state"],
    changing(() => writeFileSync(pod.path("work/state"), "new")),
  );
  expect(readTree(state.into)).toEqual({ state: "new" });
});

it("a download that is damaged on its way is made again", async () => {
  const pod = await podWith({ out: "x".repeat(5000) });
  let damages = 1;
  const fromPod = (data) => (data.length > 4000 && damages-- > 0 ? data.fill(1, 3000, 3001) : data);
  expect(readTree((await download(pod, ["out"], { fromPod })).into)).toEqual({ out: "x".repeat(5000) });
  expect(damages).toBe(-1);
});

it("the lead waits with the work's own results and its failure, until it is released", async () => {
  const spec = { transfer: { upload: true, download: ["*"] } };
  const pod = startPod(running("echo new >edited; touch made; exit 3"), { spec });
  const lead = new LocalTransfer(pod);
  expect(await askLead(lead, "ask")).toBeUndefined();
  await lead.sendFolder(["upload", "0"], folderWith({ edited: "old", same: "" }));
  expect(await awaitResults(lead)).toMatchObject({ failure: { exitCode: 3 }, isSeen: false });
  expect(readTree((await download(pod, ["*"])).into)).toEqual({ edited: "new\n", made: "" });
  await askLead(lead, "see");
  expect(await askLead(lead, "ask")).toMatchObject({ isSeen: true });
  await askLead(lead, "release");
  expect(await pod.done).toMatchObject({ code: 3, report: { results: "downloaded" } });
});

it("results are given up in time, but not while a download holds a lease", async () => {
  const spec = { transfer: { download: ["out"], keepSeconds: 1 } };
  const leased = startPod(running("until [ -e go ]; do sleep 0.05; done"), { spec });
  const lead = new LocalTransfer(leased);
  const waiting = awaitResults(lead);
  await askLead(lead, "ask");
  writeTree(leased.path("work"), { go: "" });
  await waiting;
  const { code, report } = await startPod(running("sleep 0.3"), { spec }).done;
  expect([code, report.results]).toEqual([0, undefined]);
  expect(await askLead(lead, "ask")).toBeDefined();
  expect((await leased.stop()).code).toBe(0);
});
