import { type Pod, PodFailure } from "../../../../agent/pod.ts";
import {
  copyFile,
  exists,
  isWritable,
  makeFolders,
  parentOf,
  removeTree,
  resolvePath,
} from "../../../../agent/system/files.ts";
import { host, orNothing } from "../../../../agent/system/host.ts";
import { runCommand } from "../../../../agent/system/processes.ts";

/** The file `archive.path`, from which the lead's broker restores its history of jobs, and to which it saves that. */
export class Archive {
  /** The broker's options. Flux passes these paths through a shell, so it is given plain ones of Muster's own. */
  readonly options: string[];
  readonly #path: string;
  readonly #dump: string;

  constructor(
    private readonly pod: Pod,
    path: string,
  ) {
    // The extension chooses the format.
    const extension = path.endsWith(".tar") ? ".tar" : ".tar.gz";
    const restored = `${pod.stateFolder}/restore${extension}`;
    this.#path = resolvePath(pod.state.folder, path);
    this.#dump = `${pod.settings.paths.shared}/muster-dump${extension}`;
    if (exists(this.#path)) host.symlink(this.#path, restored);
    this.options = [
      `-Scontent.dump=${this.#dump}`,
      ...(exists(restored) ? [`-Scontent.restore=${restored}`] : []),
    ];
    orNothing(() => makeFolders(parentOf(this.#path)));
    if (!isWritable(parentOf(this.#path)))
      throw new PodFailure(
        "StartFailed",
        `the archive could not be saved later: ${parentOf(path)} is not writable`,
      );
  }

  discardDump(): void {
    removeTree(this.#dump);
  }

  /** The old archive is replaced only by a new one that is whole. Resolves with whether it was. */
  async save(): Promise<boolean> {
    const { code } = await runCommand(
      ["flux", "python", "-m", "tarfile", "--test", this.#dump],
      this.pod.state,
      3600,
    );
    const move = (): boolean => {
      copyFile(this.#dump, `${this.#path}.partial`);
      host.rename(`${this.#path}.partial`, this.#path);
      return true;
    };
    return code === 0 && !!orNothing(move);
  }
}
