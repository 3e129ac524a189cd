import { joinBytes, textOf } from "../../protocol/bytes.ts";
import type { ProcessState } from "../../protocol/control.ts";
import { splitAssignment } from "../../protocol/fields.ts";
import type { Variables } from "../../protocol/link.ts";
import { signalNumber } from "../../protocol/signals.ts";
import { readText, resolvePath, typeAt, writeAll } from "./files.ts";
import { errno, host, isSystemError, orNothing, type Program } from "./host.ts";
import { after, until } from "./loop.ts";
import { Stream } from "./stream.ts";

/** Starts processes, reaps them, and receives signals. */

export const [ownPid, parentPid, userId] = host.identity();

export function sendSignal(pid: number, name: string): boolean {
  return host.kill(pid, signalNumber(name));
}

export function parseVariables(assignments: string[]): Variables {
  return Object.fromEntries(assignments.filter((each) => each.includes("=")).map(splitAssignment));
}

/** The state of this process. Its folder has no name if that was removed. */
export function ownState(): ProcessState {
  const environment = parseVariables(host.environment);
  const inodeOf = (path: string): string | undefined => orNothing(() => host.stat(path).inode);
  // A shell that has followed a link to its folder keeps that path in PWD.
  const { PWD: named = "" } = environment;
  const folder =
    named.startsWith("/") && inodeOf(named) === inodeOf(".") ? named : orNothing(() => host.realpath("."));
  return { environment, folder: folder ?? "", umask: host.identity()[3], limits: host.limits() };
}

type ExitHandler = (code: number, wasSignalled: boolean, peakBytes: number) => void;

const exitHandlers = new Map<number, ExitHandler>();
const signalHandlers = new Map<number, () => void>();
/** The size of Linux's `signalfd_siginfo`, which begins with the signal's number. */
const signalRecordSize = 128;

/** Handles a signal from now on, in place of its default action. */
export function onSignal(signal: string | number, handler: () => void): void {
  const number = typeof signal === "string" ? signalNumber(signal) : signal;
  const isNew = !signalHandlers.has(number);
  signalHandlers.set(number, handler);
  if (isNew) void receiveSignals(new Stream(host.catchSignals([number])), number);
}

async function receiveSignals(stream: Stream, number: number): Promise<void> {
  // A signal that was held back until now is taken at once, before the caller starts anything.
  if (stream.readNow(signalRecordSize)?.length) signalHandlers.get(number)?.();
  while (await stream.read(signalRecordSize)) signalHandlers.get(number)?.();
}

/** Reaps every child that has ended, adopted ones too. */
export function reapChildren(): void {
  for (let ended; (ended = host.reap()); ) {
    const [pid, code, wasSignalled, peakBytes] = ended;
    const handler = exitHandlers.get(pid);
    exitHandlers.delete(pid);
    handler?.(code, wasSignalled === 1, peakBytes);
  }
}

/** Calls the handler if this process reaps that one. It returns a function that cancels the call. */
export function onExit(pid: number, handler: ExitHandler): () => void {
  exitHandlers.set(pid, handler);
  return () => void (exitHandlers.get(pid) === handler && exitHandlers.delete(pid));
}

export const defaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/** The file that a shell would run for this name. */
export function findProgram(
  name: string,
  { environment, folder }: Pick<ProcessState, "environment" | "folder">,
): string | undefined {
  const candidates = name.includes("/")
    ? [name]
    : (environment.PATH ?? defaultPath).split(":").map((each) => `${each || "."}/${name}`);
  const files = candidates.map((path) => resolvePath(folder, path)).filter((path) => typeAt(path) === "file");
  return files.find((path) => host.access(path, 1)) ?? files[0];
}

/** The image's bash, whatever the user has done to the PATH. */
export function findBash(): string | undefined {
  return findProgram("bash", { environment: { PATH: `/bin:${defaultPath}` }, folder: "/" });
}

export interface Command {
  /** The program, if the first of `args` is not its name. */
  program?: string;
  args: string[];
  state: ProcessState;
  /** What the program gets as its descriptors of these numbers. It inherits standard streams that are left out. */
  descriptors?: Record<number, number | undefined>;
  /** The name of a variable in which the program finds its own process id. */
  pidVariable?: string;
}

/** A program could not be started. `code` is the exit code that a shell gives for that. */
export class StartError extends Error {
  constructor(
    message: string,
    readonly code: number,
  ) {
    super(message);
  }
}

/** Starts a command as `execvp` does: it searches the PATH, and gives a script with no `#!` line to the shell. */
function start<T>(
  { args, program: name = args[0] ?? "", state, descriptors = {}, pidVariable }: Command,
  launch: (program: Omit<Program, "hasOwnSession">) => T,
): T {
  const path = findProgram(name, state);
  if (!path && typeAt(resolvePath(state.folder, name)) === "file")
    throw new StartError(
      `${name}: command not found on the PATH; for the file in the working directory, write ./${name}`,
      127,
    );
  if (!path) throw new StartError(`${name}: command not found in the image or the working directory`, 127);
  const program = {
    ...state,
    environment: Object.entries(state.environment).flatMap((pair) =>
      pair[0] === pidVariable ? [] : pair.join("="),
    ),
    pidVariable: pidVariable ?? "",
    descriptors: Object.entries(descriptors).flatMap(([target, source]) =>
      source === undefined ? [] : [[Number(target), source] as [number, number]],
    ),
  };
  try {
    try {
      return launch({ ...program, path, args });
    } catch (error) {
      if (!isSystemError(error, errno.ENOEXEC)) throw error;
      const shell = findBash() ?? "/bin/sh";
      return launch({ ...program, path: shell, args: [shell, path, ...args.slice(1)] });
    }
  } catch (error) {
    if (!isSystemError(error)) throw error;
    if (error.errno !== errno.ENOENT) throw new StartError(`${name}: ${error.message}`, 126);
    // The file is there, so what is missing is the program that its `#!` line, or its ELF header, names.
    const isFromWindows = /^#!\S*\r/.test(readText(resolvePath(state.folder, path), 256) ?? "");
    const cause = isFromWindows
      ? "its lines end with a carriage return, as on Windows; convert it with dos2unix"
      : "its interpreter is not in the image";
    throw new StartError(`${name}: ${cause}`, 127);
  }
}

/** A child process. By default it has a session of its own, so that its `kill 0` reaches no other. */
export class Child {
  readonly pid: number;
  /** Its exit code, once it has ended. */
  code: number | undefined;
  /** Whether a signal has killed it. Its code cannot tell, since a program may also exit with 128 and more. */
  wasSignalled = false;
  /** The largest resident size of the process, or of any that it has waited for, once it has ended. */
  peakBytes: number | undefined;
  readonly ended: Promise<number>;

  constructor(command: Command, hasOwnSession = true) {
    onSignal("SIGCHLD", reapChildren);
    this.pid = start(command, (program) => host.spawn({ ...program, hasOwnSession }));
    this.ended = new Promise((resolve) =>
      onExit(this.pid, (code, wasSignalled, peakBytes) => {
        [this.wasSignalled, this.peakBytes] = [wasSignalled, peakBytes];
        resolve((this.code = code));
      }),
    );
  }

  get isRunning(): boolean {
    return this.code === undefined;
  }

  signal(name: string): void {
    if (this.isRunning) sendSignal(this.pid, name);
  }
}

/** Replaces this process with a command, or exits as a shell would. */
export function exec(command: Command): never {
  try {
    return start(command, (program) => host.exec({ ...program, hasOwnSession: false }));
  } catch (error) {
    if (!(error instanceof StartError)) throw error;
    return exitWith(error.code, error.message);
  }
}

/** Ends a short-lived process of the agent's with a message. */
export function exitWith(code: number, message: string): never {
  orNothing(() => writeAll(2, `muster: ${message}\n`));
  return host.exit(code);
}

let nullDevice: number | undefined;

export function devNull(): number {
  return (nullDevice ??= host.open("/dev/null", "rw"));
}

/** A pipe whose read end this process keeps, and whose write end is for a child. */
export function pipeFromChild(): [Stream, number] {
  const [readEnd, writeEnd] = host.pipe();
  host.setBlocking(readEnd, false);
  return [new Stream(readEnd), writeEnd];
}

export function pipeToChild(): [Stream, number] {
  const [readEnd, writeEnd] = host.pipe();
  host.setBlocking(writeEnd, false);
  return [new Stream(writeEnd), readEnd];
}

/** The children that the agent has started for its own ends. They are not among what an attempt leaves behind. */
export const helpers = new Set<number>();

export function keepAsHelper(child: Child): Child {
  helpers.add(child.pid);
  void child.ended.then(() => helpers.delete(child.pid));
  return child;
}

export interface CommandResult {
  code: number;
  stdout: string;
  stderr: string;
}

/** Runs a short command to its end. It is killed after `seconds`. One that cannot start ends as it would in a shell. */
export async function runCommand(args: string[], state: ProcessState, seconds = 60): Promise<CommandResult> {
  const pipes = [pipeFromChild(), pipeFromChild()] as const;
  const outputs = pipes.map(async ([stream]) => {
    const pieces: Uint8Array[] = [];
    for (let bytes; (bytes = await stream.read()); ) pieces.push(bytes);
    stream.close();
    return textOf(joinBytes(pieces));
  });
  let child: Child;
  try {
    child = keepAsHelper(new Child({ args, state, descriptors: [devNull(), pipes[0][1], pipes[1][1]] }));
  } catch (error) {
    if (!(error instanceof StartError)) throw error;
    return { code: error.code, stdout: "", stderr: error.message };
  } finally {
    for (const [, writeEnd] of pipes) host.close(writeEnd);
  }
  const cancel = after(seconds * 1000, () => sendSignal(-child.pid, "SIGKILL"));
  const code = await child.ended;
  cancel();
  // Something that the command has left running may keep its output open.
  await until(() => pipes.every(([stream]) => stream.isClosed), 1000);
  for (const [stream] of pipes) stream.close();
  const [stdout = "", stderr = ""] = await Promise.all(outputs);
  return { code, stdout, stderr };
}
