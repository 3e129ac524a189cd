import type { Hub } from "../link/hub.ts";
import type { Uplink } from "../link/uplink.ts";
import { type Pod, PodFailure } from "../pod.ts";
import { isWritable, makeFolders, parentOf, readBytes, replaceFile, resolvePath } from "../system/files.ts";
import { host, isSystemError } from "../system/host.ts";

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
  const folder = resolvePath(started, workingDir || (isUsable ? started : `${paths.shared}/work`));
  failingStart(`the working directory ${folder} cannot be made or entered`, () => {
    makeFolders(folder);
    host.chdir(folder);
  });
  pod.state = { ...pod.state, folder };
}

/** Another pod may share the folder, so each file is moved into place whole. */
function copySpecFiles({ settings, container, state }: Pod): void {
  for (const { path, source } of settings.files) {
    failingStart(`${path} of spec.files cannot be written in ${state.folder}`, () => {
      const bytes = readBytes(container.path(source));
      const target = resolvePath(state.folder, path);
      makeFolders(parentOf(target));
      replaceFile(target, bytes, bytes[0] === 35 && bytes[1] === 33 ? 0o755 : 0o644);
    });
  }
}

/** Chooses the working directory, and puts the upload and the spec's `files` there. This comes before the first hook. */
export async function placeInputs(pod: Pod, _links: { hub?: Hub; uplink?: Uplink }): Promise<void> {
  if (!pod.settings.choosesWorkingDir) return;
  chooseFolder(pod);
  copySpecFiles(pod);
  await Promise.resolve();
}
