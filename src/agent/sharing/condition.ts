import type { Settings } from "../../protocol/settings.ts";

/** Whether the steps of this pod's work share the working directory, as far as the settings show. */
export function sharesSteps({ mode, maxSize, isRemote, workingDirLasts }: Settings): boolean {
  return mode === "launcher" && maxSize > 1 && !isRemote && !workingDirLasts;
}
