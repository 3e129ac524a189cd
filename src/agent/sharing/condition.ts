import type { Settings } from "../../protocol/settings.ts";

/** Whether the steps of this pod's work share the working directory, as far as the settings show. */
export function sharesSteps(settings: Settings): boolean {
  const { mode, maxSize, isRemote, workingDirLasts, shareWorkingDir = true } = settings;
  return shareWorkingDir && mode === "launcher" && maxSize > 1 && !isRemote && !workingDirLasts;
}
