import { describeExit } from "../../protocol/signals.ts";
import { Hub } from "../link/hub.ts";
import { Uplink } from "../link/uplink.ts";
import { type Pod, PodFailure } from "../pod.ts";
import { StreamSource } from "../stdin/source.ts";
import {
  isWritable,
  makeFolders,
  parentOf,
  readBytes,
  removeTree,
  replaceFile,
  resolvePath,
} from "../system/files.ts";
import { host, isSystemError } from "../system/host.ts";
import { runCommand } from "../system/processes.ts";
import { TransferFailure } from "./caller.ts";
import type { fileCommands } from "./commands.ts";
import { type Copy, shareCopies } from "./copies.ts";
import { copyWhole, Mark, storeOf, uploadedListing } from "./store.ts";
import { type InputRules, Supply } from "./supply.ts";

/** The lead has a hub, and a worker has an uplink. */
interface Links {
  hub?: Hub;
  uplink?: Uplink;
}

/** Runs some system calls, and fails the start with their error if they fail. */
function failingStart(what: string, calls: () => void): void {
  try {
    calls();
  } catch (error) {
    throw isSystemError(error) ? new PodFailure("StartFailed", `${what}: ${error.message}`) : error;
  }
}

/** The agent makes a missing folder as the container's user, where the container runtime would make it as root. */
function chooseFolder(pod: Pod): void {
  const { workingDir, writesFiles, paths } = pod.settings;
  const { folder: started } = pod.state;
  const isUsable = started !== "/" && (!writesFiles || isWritable(started));
  const wanted = workingDir || (isUsable ? "." : `${paths.shared}/work`);
  const folder = wanted === "." ? started : resolvePath(started, wanted);
  failingStart(`the working directory ${folder} cannot be made or entered`, () => {
    makeFolders(folder);
    host.chdir(folder);
  });
  pod.state = { ...pod.state, folder };
}

/** Another pod may share the folder, so each file is moved into place whole. */
function copySpecFiles({ settings, container, state }: Pod): void {
  const mark = new Mark(container, "files");
  if (settings.files.length === 0 || mark.exists) return;
  for (const { path, source } of settings.files) {
    failingStart(`${path} of spec.files cannot be written in ${state.folder}`, () => {
      const bytes = readBytes(container.path(source));
      const target = resolvePath(state.folder, path);
      makeFolders(parentOf(target));
      replaceFile(target, bytes, bytes[0] === 35 && bytes[1] === 33 ? 0o755 : 0o644);
    });
  }
  failingStart(`${mark.path} cannot be written in ${state.folder}`, () => mark.leave());
}

/** Runs slow work on files in a process of its own. It throws a `TransferFailure` if that fails. */
export async function runFileCommand(
  { container, state }: Pod,
  name: keyof typeof fileCommands,
): Promise<void> {
  const { code, stdout, stderr } = await runCommand(
    ["/bin/sh", container.path("agent"), name],
    state,
    Infinity,
  );
  if (code !== 0) throw new TransferFailure(stdout || `${name} ${describeExit(code)} ${stderr}`);
}

function uploadRules(pod: Pod): InputRules {
  const mark = new Mark(pod.container, "upload");
  return {
    name: "upload",
    noun: "the upload",
    resumeWords: "--upload PATH",
    patienceSeconds: [600, 600],
    isInPlace: () => mark.exists,
    place: () => runFileCommand(pod, "place-upload"),
  };
}

/** The work may never read its standard input, so it soon starts without, and fails only if it does. */
const stdinRules: InputRules = {
  name: "stdin",
  noun: "the standard input",
  resumeWords: "<FILE",
  patienceSeconds: [60, 0],
};

/** The remote cluster of a burst has no lead, so its first pod serves the others over links that carry nothing else. */
function share(pod: Pod, { hub, uplink }: Links, copies: Copy[]): void {
  if (!pod.settings.isRemote) return hub ? shareCopies(hub, copies) : shareCopies(uplink!, copies);
  if (pod.rank === 0) {
    const own = new Hub(pod);
    shareCopies(own, copies);
    own.listen();
  } else {
    const own = new Uplink(pod);
    shareCopies(own, copies);
    void own.dialForever();
  }
}

async function awaitUpload({ container }: Pod, supply: Supply): Promise<void> {
  if (!(await supply.arrival()))
    throw new PodFailure(
      "StartFailed",
      "the upload never arrived, or was lost with the pods that had it; to keep files, mount a claim as the working directory",
    );
  const mark = new Mark(container, "upload");
  if (mark.exists)
    failingStart(`${mark.path} cannot be copied`, () => copyWhole(mark.path, uploadedListing(container)));
}

/** Waits for what the CLI sends before the work. */
async function receiveInputs(pod: Pod, links: Links): Promise<void> {
  const { hasUpload, stdin } = pod.settings;
  const upload = hasUpload ? new Supply(pod, uploadRules(pod)) : undefined;
  const input = stdin === "file" ? new Supply(pod, stdinRules) : undefined;
  const copies = [upload, input].flatMap((supply) => supply?.copy ?? []);
  if (copies.length > 0) share(pod, links, copies);
  if (links.hub && stdin === "stream") new StreamSource(pod, links.hub);
  await Promise.all([upload && awaitUpload(pod, upload), input?.arrival()]);
}

/** Chooses the working directory, and puts the upload and the spec's `files` there. This comes before the first hook. */
export async function placeInputs(pod: Pod, links: Links): Promise<void> {
  const { choosesWorkingDir, download } = pod.settings;
  // The user may have put a volume here that an earlier pod wrote to.
  removeTree(storeOf(pod.container));
  if (choosesWorkingDir) chooseFolder(pod);
  await receiveInputs(pod, links);
  copySpecFiles(pod);
  if (!download) return;
  await runFileCommand(pod, "note-earlier-files").catch((error: Error) => {
    throw new PodFailure(
      "StartFailed",
      `the files that are there before the work cannot be noted: ${error.message}`,
    );
  });
}
