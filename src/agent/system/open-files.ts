import { namesIn, readText } from "./files.ts";
import { host, orNothing } from "./host.ts";

const appendFlag = 0o2000;

/**
 * The paths of the files that some process in the container has open for writing. One that all of its writers only append
 * to is a log, of which any start is worth having.
 */
export function filesBeingWritten(): Map<string, "log" | "other"> {
  const paths = new Map<string, "log" | "other">();
  for (const pid of namesIn("/proc").filter((name) => /^\d+$/.test(name))) {
    for (const descriptor of namesIn(`/proc/${pid}/fd`)) {
      const link = `/proc/${pid}/fd/${descriptor}`;
      // The mode of such a link says how the file was opened.
      const path = orNothing(() => host.stat(link, true).mode & 0o200 && host.readlink(link));
      if (!path || !path.startsWith("/")) continue;
      const flags =
        /^flags:\s+(\d+)/m.exec(readText(`/proc/${pid}/fdinfo/${descriptor}`, 200) ?? "")?.[1] ?? "0";
      paths.set(
        path,
        Number.parseInt(flags, 8) & appendFlag && paths.get(path) !== "other" ? "log" : "other",
      );
    }
  }
  return paths;
}
