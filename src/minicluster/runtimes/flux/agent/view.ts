import type { Container } from "../../../../agent/container.ts";
import {
  copyFile,
  exists,
  makeFolders,
  parentOf,
  removeTree,
  typeAt,
  typeOf,
  writeFile,
} from "../../../../agent/system/files.ts";
import { host, isSystemError, orNothing } from "../../../../agent/system/host.ts";
import { exitWith } from "../../../../agent/system/processes.ts";
import { formatReport } from "../../../../protocol/report.ts";
import type { Settings } from "../../../../protocol/settings.ts";
import { fluxPathsOf } from "./settings.ts";

/**
 * Older releases of the Flux Operator kept Flux's files under view/, and users' hooks still use those paths. This links
 * them to the files under config/. It links folders, because a hook may replace a file by moving another over it.
 */
export function linkLayouts(settings: Settings): void {
  const { view, config } = fluxPathsOf(settings);
  for (const path of ["etc/flux/config", "etc/flux/system", "run/flux", "curve", "var/lib/flux"]) {
    removeTree(`${view}/${path}`);
    makeFolders(parentOf(`${view}/${path}`));
    host.symlink(`${config}/${path}`, `${view}/${path}`);
  }
  writeFile(`${settings.paths.shared}/flux-operator-done.txt`, "");
}

/** Copies a folder over another. The containers that follow may run as other users, so anyone can write in each folder. */
function copyTree(from: string, to: string): void {
  if (typeAt(to) !== "folder") {
    removeTree(to);
    host.mkdir(to, 0o777);
    host.chmod(to, 0o777);
  }
  for (const name of host.readdir(from)) {
    const [source, target] = [`${from}/${name}`, `${to}/${name}`];
    const status = host.stat(source, true);
    if (typeOf(status) === "folder") copyTree(source, target);
    else removeTree(target);
    if (typeOf(status) === "link") host.symlink(host.readlink(source), target);
    if (typeOf(status) !== "file") continue;
    copyFile(source, target);
    host.chmod(target, status.mode & 0o777);
    // Python trusts a compiled module only if its source has kept its time.
    const [seconds = 0, nanoseconds = 0] = status.modifiedAt.split(".").map(Number);
    host.setModifiedAt(target, seconds, nanoseconds);
  }
}

/**
 * The init containers of a pod with a view. In the view's image this copies Flux into the shared volume. With the
 * argument `keep`, in an application's image, it adds that image's own /opt/software, which the copy will cover.
 */
export function copyView({ settings }: Container, [action]: string[]): never {
  const { shared, report } = settings.paths;
  const fail = (message: string): never => {
    orNothing(() => writeFile(report, formatReport({ message })));
    return exitWith(1, message);
  };
  const attempt = (problem: string, calls: () => void): void => {
    try {
      calls();
    } catch (error) {
      if (!isSystemError(error)) throw error;
      fail(`${problem}: ${error.message}`);
    }
  };
  const copySoftware = (): void => copyTree("/opt/software", `${shared}/software`);
  if (action === "keep") {
    if (exists("/opt/software")) attempt("the image's own /opt/software could not be copied", copySoftware);
    return host.exit(0);
  }
  if (!host.access("/opt/view/bin/flux", 1))
    fail(
      "the image is no Flux view: it has no /opt/view/bin/flux; if the application's image has Flux, set flux.container.disable",
    );
  for (const name of ["view", "software"]) removeTree(`${shared}/${name}`);
  attempt("the view could not be copied", () => copyTree("/opt/view", `${shared}/view`));
  attempt("the view's /opt/software could not be copied", copySoftware);
  attempt("the view's folders could not be linked", () => linkLayouts(settings));
  return host.exit(0);
}
