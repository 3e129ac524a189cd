import { namesIn } from "../system/files.ts";
import { host, orNothing } from "../system/host.ts";

/** The paths of the files that some process in the container has open for writing. */
export function filesBeingWritten(): Set<string> {
  const paths = new Set<string>();
  for (const pid of namesIn("/proc").filter((name) => /^\d+$/.test(name))) {
    for (const descriptor of namesIn(`/proc/${pid}/fd`)) {
      const link = `/proc/${pid}/fd/${descriptor}`;
      // The mode of such a link says how the file was opened.
      orNothing(() => host.stat(link, true).mode & 0o200 && paths.add(host.readlink(link)));
    }
  }
  return paths;
}
