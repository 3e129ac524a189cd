import { createHash } from "node:crypto";
import type { Runtime } from "../runtimes/runtime.ts";
import attempts from "./attempts.sh";
import common from "./common.sh";
import entry from "./entry.sh";
import finish from "./finish.sh";
import hooks from "./hooks.sh";
import launch from "./launch.sh";
import post from "./post.sh";
import report from "./report.sh";
import sidecar from "./sidecar.sh";
import sidecarSteps from "./sidecar-steps.sh";
import spool from "./spool.sh";
import spoolReader from "./spool-reader.sh";
import states from "./states.sh";
import stop from "./stop.sh";
import supervisor from "./supervisor.sh";
import words from "./words.sh";

const commonScripts = {
  "attempts.sh": attempts,
  "common.sh": common,
  "entry.sh": entry,
  "finish.sh": finish,
  "hooks.sh": hooks,
  "launch.sh": launch,
  "post.sh": post,
  "report.sh": report,
  "sidecar.sh": sidecar,
  "sidecar-steps.sh": sidecarSteps,
  "spool.sh": spool,
  "spool-reader.sh": spoolReader,
  "states.sh": states,
  "stop.sh": stop,
  "supervisor.sh": supervisor,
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
  return script.replace(/^ *(#(?!!).*)?\n/gm, "").replace(/^ +/gm, "");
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
