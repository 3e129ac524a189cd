import { spawnSync } from "node:child_process";
import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { listFiles } from "../../src/minicluster/cli/files/receive.ts";
import { chooseResults } from "../../src/protocol/matches.ts";
import { localCluster } from "./local-pod.ts";
import { folderWith, LocalTransfer } from "./local-transfer.ts";

const unshare = ["--map-root-user", "--mount", "--pid", "--fork", "--mount-proc"];

export const hasOwnMounts = spawnSync("unshare", [...unshare, "true"]).status === 0;

/** `mpirun RANKS LINE` runs a shell line in the pods of these ranks, and fails if it does in any. */
const launch = `export LINE=$2
for rank in $1; do
  if [ $rank = 0 ]; then bash -c "$LINE" & else $HYDRA_LAUNCHER_EXEC c-$rank 'bash -c "$LINE"' & fi
  pids+=($!)
done
for pid in "\${pids[@]}"; do wait $pid || code=$?; done
exit \${code-0}`;

/**
 * A MiniCluster on this machine whose launcher script is `script`, under the runtime `mpich`. It resolves with a function
 * that starts the pod of a rank. Each pod sees its own folder `own` as the working directory, and only its own processes.
 * `mount` is a shell line that prepares `own` first. The folder `$SEEN` is the same for all pods, and for the test.
 *
 * A copy of `timeout` under Hydra's name stands for the launcher, so that the real library marks the edges of its steps.
 */
export async function localSteps(script, { main, spec, settings, mount = ":" } = {}) {
  const seen = folderWith({ work: {}, launch });
  const work = join(seen, "work");
  copyFileSync("/usr/bin/timeout", join(seen, "mpiexec.hydra"));
  const mpirun = `#!/bin/sh\nexec ${seen}/mpiexec.hydra --foreground 60 bash ${seen}/launch "$@"\n`;
  writeFileSync(join(seen, "mpirun"), mpirun, { mode: 0o755 });
  const setUp = `mkdir own; ${mount}; mount --rbind own ${work}; exec setpriv --bounding-set=-all --inh-caps=-all "$@"`;
  const start = await localCluster(
    { launcher: true, args: ["bash", "-c", script], workingDir: work, ...main },
    { runtime: "mpich", tasks: 0, ...spec },
    {
      settings,
      prefix: ["unshare", ...unshare, "sh", "-ec", setUp, "-"],
      env: { PATH: `${seen}:${process.env.PATH}`, SEEN: seen },
    },
  );
  return Object.assign(start, { seen });
}

/** Tells a pod to stop. Its agent is the only child of `unshare`, which passes on no signal. */
export function evict({ child: { pid } }) {
  const agent = Number(readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8"));
  if (!agent) throw new Error("the pod has no agent");
  process.kill(agent, "SIGTERM");
}

/** The names of the files that a download of the working directory would take from a pod. */
export async function resultsOf(pod) {
  const { matches, uploaded } = await listFiles({ pod: new LocalTransfer(pod), from: pod.path("own") }, [
    ".",
  ]);
  // The test sees the working directory at another path than the pod does.
  const moved = uploaded.map((entry) => ({
    ...entry,
    version: `${entry.content} ${pod.path("own")}/${entry.name}`,
  }));
  const { results } = chooseResults(matches, moved);
  return results.flatMap(({ kind, name }) => (kind === "folder" ? [] : name)).sort();
}
