/** Compares the files that tasks find, and that the user gets, with the marks that the tasks left as they wrote them. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { readTree } from "../support/desk.ts";
import { attemptsOf, fileMarksOf, versionOf } from "../support/marks.ts";
import { nameOf } from "./promises.ts";
import { wasOutOfReach } from "./workspaces.ts";

/** How long after a task's end its pod may still be storing the files, on a busy machine. */
const storingMs = 15_000;
const commandMs = 120_000;
const commandsAtOnce = 3;

const writesOf = (marks, file) => marks.filter((mark) => mark.file === file && mark.verb !== "found");

/** Whether a fault may have kept a pod from storing what its task had written by the time of this mark. */
function mayBeUnstored(work, { node, pod, time }, before = Infinity) {
  return work.killedPod === pod || wasOutOfReach(work, node, time, Math.min(before, time + storingMs));
}

/** The last write of a file on a graceful stop, if it must have reached the workspace by the time `before`. */
function lastSafeWrite(work, writes, before) {
  return writes.findLast((write) => write.verb === "saved" && !mayBeUnstored(work, write, before));
}

/** Says what is wrong with a version of a file, given the writes that came before someone found it. */
function faultOf(version, writes, oldest) {
  if (version === "torn") return "is torn";
  const position = writes.findLastIndex((write) => write.version === version);
  if (position < 0 && version !== "none") return `is ${version}, which no task wrote there`;
  return position < writes.indexOf(oldest)
    ? `is ${version}, which is older than ${oldest.version}`
    : undefined;
}

/** No task starts from a torn checkpoint, or from one that is older than the last that was saved on a graceful stop. */
function checkStarts(work, marks, tally) {
  return marks.flatMap((found, position) => {
    if (found.verb !== "found") return [];
    const earlier = marks.slice(0, position).filter(({ attempt }) => attempt !== found.attempt);
    const writes = writesOf(earlier, found.file);
    const oldest = lastSafeWrite(work, writes, found.time);
    if (oldest) tally.restored++;
    const fault = faultOf(found.version, writes, oldest);
    return fault ? `nothing lost: as ${found.attempt} starts in ${found.pod}, ${found.file} ${fault}` : [];
  });
}

/** Whether a fault may have taken the last files of a pod with it. */
function mayLackFiles(site, work, marks) {
  const { name, tasks = [] } = attemptsOf(site, work.id).at(-1) ?? {};
  // The kernel may kill a whole container for its memory, and an agent needs room on its disk to store files.
  if (work.mayBeUnknown || work.ending === "run a task out of memory") return true;
  // Pods that nothing disturbs wait for their workspace, however long it is down.
  if (work.losses.length === 0) return false;
  if (tasks.length < work.size) return true;
  return tasks.some(({ pod }) => {
    const last = marks.findLast((mark) => mark.attempt === name && mark.pod === pod);
    return !last || mayBeUnstored(work, last);
  });
}

const saysWhatIsMissing =
  /ended before the last files were stored|could not store|has no files of|no result matches|no results/;

/** Checks what `muster fetch` has given: `files` by their names, its exit `code`, and its `stderr`. */
function* checkDelivery(site, work, marks, { files, code, stderr }) {
  // Work that failed before it wrote anything has no files to miss, so its failure says enough.
  const isExplained = saysWhatIsMissing.test(stderr) || (marks.length === 0 && stderr.includes("has failed"));
  if (code !== 0 && !isExplained) yield "nothing lost: fetch does not say what is missing";
  if (code !== 0 && !mayLackFiles(site, work, marks))
    yield "nothing lost: fetch lacks files, and no fault excuses that";
  for (const file of new Set([...Object.keys(files), ...marks.map((mark) => mark.file)])) {
    const writes = writesOf(marks, file);
    const oldest = code === 0 ? writes.at(-1) : lastSafeWrite(work, writes);
    const fault = faultOf(versionOf(files[file]), writes, oldest);
    if (fault) yield `nothing lost: fetch exited with ${code}, and ${file} ${fault}`;
  }
}

/** `fetched` is unset if the MiniCluster has no result. `tally` counts the starts that had a saved state to find. */
export function checkFiles(site, work, fetched, tally = { restored: 0 }) {
  const marks = fileMarksOf(site, work.id);
  const broken = [
    ...checkStarts(work, marks, tally),
    ...(fetched ? checkDelivery(site, work, marks, fetched) : []),
  ];
  const { runtime, workspace, nodeOutages, losses, ending } = work;
  const story = marks
    .filter(({ verb }) => verb !== "wrote")
    .map(
      ({ time, pod, node, verb, file, version }) => `${time} ${pod} on ${node} ${verb} ${file} ${version}`,
    );
  const evidence = { runtime, workspace, nodeOutages, losses, ending, stderr: fetched?.stderr, story };
  return broken.map((text) => `${text}: ${JSON.stringify(evidence)}`);
}

/** Runs a command of the CLI, and kills it if it hangs. */
async function muster(site, ...args) {
  const { child, done } = site.atDesk(...args);
  const timer = setTimeout(() => child.kill("SIGKILL"), commandMs);
  return done.finally(() => clearTimeout(timer));
}

function filesIn(site, folder, { id }) {
  const path = join(site.desk, folder, "runs", id);
  return existsSync(path) ? readTree(path) : {};
}

async function fetchFiles(site, work) {
  if (work.isDeleted || !(await site.status(work.name)).completionTime) return undefined;
  const { code, stderr } = await muster(site, "fetch", work.name, "--to", work.id);
  return { code, stderr, files: filesIn(site, work.id, work) };
}

/** Fetches the results of each MiniCluster that has a workspace, and checks them. `tally` counts what was proved. */
export async function checkWorkspaces({ site, works, tally }) {
  const [queue, broken] = [works.filter(({ workspace }) => workspace), []];
  const checkInTurn = async () => {
    for (let work; (work = queue.shift()); ) {
      work.fetched = await fetchFiles(site, work);
      if (work.fetched) tally[work.fetched.code === 0 ? "whole" : "partial"]++;
      broken.push(...checkFiles(site, work, work.fetched, tally).map((text) => `${nameOf(work)}: ${text}`));
    }
  };
  await Promise.all(Array.from({ length: commandsAtOnce }, checkInTurn));
  // A round in which a fault excuses everything proves nothing.
  if (tally.whole === 0) broken.push("nothing lost: no fetch has given whole results");
  if (tally.restored === 0) broken.push("nothing lost: no task had a saved state to start from");
  return broken;
}

/** A lasting workspace has the files of all of its jobs, as each one's fetch gave them. It is then deleted. */
export async function checkLasting({ site, works, lasting }) {
  const sharing = works.filter(({ workspace, fetched }) => workspace === lasting && fetched?.code === 0);
  const folder = `after-${works[0].id}`;
  const copy = await muster(site, "cp", `workspace/${lasting.name}:runs`, `${folder}/`);
  const versions = (files) =>
    Object.entries(files)
      .map(([file, text]) => `${file} ${versionOf(text)}`)
      .sort()
      .join();
  const broken = sharing.flatMap((work) => {
    const [kept, given] = [versions(filesIn(site, folder, work)), versions(work.fetched.files)];
    return kept === given
      ? []
      : `${nameOf(work)}: nothing lost: the lasting workspace has [${kept}], and fetch gave [${given}]: ${copy.stderr}`;
  });
  const { code, stderr } = await muster(site, "workspace", "delete", "--force", lasting.name);
  return code === 0 ? broken : [...broken, `only its own: the lasting workspace was not deleted: ${stderr}`];
}
