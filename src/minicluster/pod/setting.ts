import type { Plan } from "../controller/plan.ts";

/**
 * A value that the operator passes to the in-pod scripts, which read it as `${muster[NAME]}`. It travels as a file of
 * its own in the entrypoint ConfigMap, so it is never quoted or parsed. One that is unset, false or empty has no file.
 */
export interface Setting {
  type: "text" | "number" | "flag";
  /** What it means, for `docs/reference/pod.md`. */
  about: string;
  value(plan: Plan): string | number | boolean | undefined;
}

export type Settings = Record<string, Setting>;

export function textSetting(about: string, value: (plan: Plan) => string | undefined): Setting {
  return { type: "text", about, value };
}

export function numberSetting(about: string, value: (plan: Plan) => number | undefined): Setting {
  return { type: "number", about, value };
}

export function flagSetting(about: string, value: (plan: Plan) => boolean | undefined): Setting {
  return { type: "flag", about, value };
}

export function settingFileName(name: string): string {
  return `setting.${name}`;
}
