import { createHash } from "node:crypto";
import type { Runtime } from "../runtimes/runtime.ts";
import attempts from "./attempts.sh";
import collector from "./collector.sh";
import common from "./common.sh";
import enter from "./enter.sh";
import entry from "./entry.sh";
import environment from "./environment.sh";
import exact from "./exact.sh";
import exit from "./exit.sh";
import { fileScripts } from "./files/scripts.ts";
import finish from "./finish.sh";
import floodAccept from "./flood-accept.sh";
import floodPrint from "./flood-print.sh";
import floodSend from "./flood-send.sh";
import floodSlots from "./flood-slots.sh";
import frames from "./frames.sh";
import hooks from "./hooks.sh";
import judge from "./judge.sh";
import launch from "./launch.sh";
import lineIndex from "./line-index.sh";
import listener from "./listener.sh";
import memory from "./memory.sh";
import mpiInit from "./mpi-init.sh";
import notice from "./notice.sh";
import post from "./post.sh";
import processes from "./processes.sh";
import programs from "./programs.sh";
import report from "./report.sh";
import settle from "./settle.sh";
import sidecar from "./sidecar.sh";
import sidecarSteps from "./sidecar-steps.sh";
import signatures from "./signatures.sh";
import spool from "./spool.sh";
import spoolReader from "./spool-reader.sh";
import states from "./states.sh";
import stop from "./stop.sh";
import supervisor from "./supervisor.sh";
import task from "./task.sh";
import taskOutput from "./task-output.sh";
import taskWatch from "./task-watch.sh";
import verdict from "./verdict.sh";
import words from "./words.sh";

const commonScripts = {
  ...fileScripts,
  "attempts.sh": attempts,
  "collector.sh": collector,
  "common.sh": common,
  "entry.sh": entry,
  "environment.sh": environment,
  "exit.sh": exit,
  "signatures.sh": signatures,
  "listener.sh": listener,
  "line-index.sh": lineIndex,
  "exact.sh": exact,
  "enter.sh": enter,
  "finish.sh": finish,
  "flood-accept.sh": floodAccept,
  "flood-slots.sh": floodSlots,
  "flood-print.sh": floodPrint,
  "flood-send.sh": floodSend,
  "frames.sh": frames,
  "hooks.sh": hooks,
  "judge.sh": judge,
  "launch.sh": launch,
  "memory.sh": memory,
  "mpi-init.sh": mpiInit,
  "notice.sh": notice,
  "post.sh": post,
  "processes.sh": processes,
  "programs.sh": programs,
  "report.sh": report,
  "settle.sh": settle,
  "sidecar-steps.sh": sidecarSteps,
  "sidecar.sh": sidecar,
  "spool-reader.sh": spoolReader,
  "spool.sh": spool,
  "states.sh": states,
  "stop.sh": stop,
  "supervisor.sh": supervisor,
  "task-output.sh": taskOutput,
  "task-watch.sh": taskWatch,
  "task.sh": task,
  "verdict.sh": verdict,
  "words.sh": words,
};

/** The in-pod program for one runtime. */
export interface Scripts {
  /** The text of each script, by its file name. */
  files: Record<keyof typeof commonScripts, string> & Record<string, string>;
  /** Tells one version of the scripts from another. */
  digest: string;
}

const byRuntime = new WeakMap<Runtime, Scripts>();

/** Every MiniCluster stores its own copy of the scripts, so their comments and indentation are left out. */
function compact(script: string): string {
  return script.replace(/^ *(#(?!!).*|-- .*)?\n/gm, "").replace(/^ +/gm, "");
}

export function scriptsOf(runtime: Runtime): Scripts {
  const known = byRuntime.get(runtime);
  if (known) return known;
  const texts = Object.entries({ ...commonScripts, ...runtime.scripts }).map(([name, text]) => [
    name,
    compact(text),
  ]);
  const digest = createHash("sha256").update(JSON.stringify(texts)).digest("hex").slice(0, 16);
  const scripts = { files: Object.fromEntries(texts) as Scripts["files"], digest };
  byRuntime.set(runtime, scripts);
  return scripts;
}
