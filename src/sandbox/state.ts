import { renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { isAlive, type ProcessIdentity, readIfPresent } from "./processes.ts";
import { defaultOptions, type Machine, type Settings } from "./settings.ts";

/**
 * The contents of a sandbox's state.json. Each resource is recorded before it is created, so that `down` can
 * always remove it.
 */
export interface State {
  settings: Settings;
  cgroups: string[];
  /** The `unshare` process of the control plane's machine. When it dies, the kernel ends the whole sandbox. */
  keeper?: ProcessIdentity;
  /** The names of the sandbox's images. This is unset until the cluster is ready for use. */
  images?: string[];
}

/** The contents of a separate node's node.json, which only the control plane's supervisor writes. */
export interface NodeState {
  state: "running" | "cut off" | "stopped";
  /** The node's `unshare` process, as the control plane's machine numbers it. */
  pid?: number;
}

export function isRunning(state: State | undefined): state is State & { keeper: ProcessIdentity } {
  return state?.keeper !== undefined && isAlive(state.keeper);
}

function writeAtomically(file: string, content: object): void {
  writeFileSync(`${file}.new`, JSON.stringify(content, null, 2));
  renameSync(`${file}.new`, file);
}

export function readState(folder: string): State | undefined {
  const text = readIfPresent(join(folder, "state.json"));
  if (text === undefined) return undefined;
  const state = JSON.parse(text) as State;
  // A sandbox that an older Muster booted lacks the newer options.
  return { ...state, settings: { ...defaultOptions, ...state.settings } };
}

export function writeState(state: State): void {
  writeAtomically(join(state.settings.folder, "state.json"), state);
}

export function readNodeState({ folder }: Machine): NodeState {
  const text = readIfPresent(join(folder, "node.json"));
  return text === undefined ? { state: "stopped" } : (JSON.parse(text) as NodeState);
}

export function writeNodeState({ folder }: Machine, state: NodeState): void {
  writeAtomically(join(folder, "node.json"), state);
}
