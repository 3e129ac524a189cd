import type { SshAnswer, SshInput, SshRequest } from "../../protocol/control.ts";
import { askAgent } from "../control-socket.ts";
import { lastNameOf, parentOf, readText, typeAt, writeAll } from "../system/files.ts";
import { host, orNothing } from "../system/host.ts";
import { defaultPath, exec, exitWith, findProgram, ownState } from "../system/processes.ts";
import { type Connection, Stream } from "../system/stream.ts";
import type { Helper } from "./run.ts";

/** The commands that reach another pod through the agents, with no sshd. `../hosts/daemons.ts` is the lead's side. */

/** The folder, within the agent's, that is put on the PATH of a job with `network.hostNames`. */
export const hostCommandsFolder = "host-commands";
/** Two files in the agent's folder: the lines of the job's pods from the hosts file, and this pod's given name. */
export const podLinesName = "hosts";
export const ownNameFile = "host-name";

/** The exit code of an `ssh` that has failed by itself. */
const failed = 255;
/** Matches a word of OpenSSH's options. The second group is the one that takes a value, and the third is what it has of that. */
const optionPattern = /^-([^BbcDEeFIiJLlmOoPpQRSWw]*)(.?)(.*)$/s;
/** OpenSSH's `scp` asks for the subsystem `sftp`, whose program has another path in each distribution. */
const sftpServer = "PATH=/usr/lib/openssh:/usr/libexec/openssh:/usr/lib/ssh:$PATH exec sftp-server";

/** Reads `[OPTION...] [USER@]HOST [OPTION...] [WORD...]`. `flags` are the letters of the options. */
function parseArguments(args: string[]): { flags: string; hostName: string; words: string[] } {
  const words = [...args];
  let [flags, hostName, mayHaveOptions] = ["", "", true];
  while (words.length > 0) {
    const option = mayHaveOptions && optionPattern.exec(words[0]!);
    if (!option && hostName) break;
    const word = words.shift()!;
    if (word === "--") mayHaveOptions = false;
    else if (!option) hostName = word.replace(/^.*@/, "");
    else {
      flags += option[1]! + option[2]!;
      if (option[2] && !option[3]) words.shift();
    }
  }
  return { flags, hostName, words };
}

/** Replaces this process with the image's own program of this name, which this one has hidden. */
function runHidden(name: string, args: string[], missing: string): never {
  const state = ownState();
  const folders = `${state.environment.PATH}:${defaultPath}`.split(":");
  const PATH = folders.filter((folder) => lastNameOf(folder) !== hostCommandsFolder).join(":");
  const path = findProgram(name, { ...state, environment: { PATH } });
  return path ? exec({ args: [path, ...args], state }) : exitWith(failed, missing);
}

async function forwardInput(agent: Connection<SshAnswer, SshInput>, hasInput: boolean): Promise<void> {
  const input = hasInput ? orNothing(() => Stream.reopen(0, "r")) : undefined;
  for (let bytes; (bytes = await input?.read()); await agent.output.drained())
    agent.send({ type: "input", bytes });
  agent.send({ type: "input", bytes: new Uint8Array() });
}

async function runInPod(socketPath: string, request: SshRequest, hasInput = false): Promise<never> {
  const agent = await askAgent<SshAnswer, SshInput>(socketPath, request);
  if (agent && request.isLogin) void forwardInput(agent, hasInput);
  for (let answer; (answer = await agent?.receive()); ) {
    if (answer.type === "ended") return host.exit(answer.code);
    const { stream, bytes } = answer;
    orNothing(() => writeAll(stream, bytes));
  }
  return exitWith(failed, `ssh cannot reach ${request.host}; it works in the lead, while the work runs`);
}

/** The `ssh` on the PATH. As under sshd, the command starts in the home folder, and reads this one's input. */
function logIn(args: string[], socketPath: string): Promise<never> {
  const { flags, hostName, words } = parseArguments(args);
  const pods = readText(`${parentOf(socketPath)}/${podLinesName}`)?.split(/\s+/) ?? [];
  if (hostName !== "localhost" && !pods.includes(hostName))
    runHidden("ssh", args, `${hostName} is no pod of this job, and the image has no ssh for other hosts`);
  if (/[DLRW]/.test(flags))
    exitWith(failed, "ssh forwards no ports between the pods; connect by their names");
  const state = ownState();
  const { HOME = "" } = state.environment;
  const request: SshRequest = {
    type: "ssh",
    host: hostName,
    words: flags.includes("s") && words[0] === "sftp" ? [sftpServer] : words,
    state: { ...state, folder: typeAt(HOME) === "folder" ? HOME : "/" },
    isLogin: true,
  };
  if (flags.includes("f")) exitWith(failed, "ssh has no -f between the pods; end the command with &");
  return runInPod(socketPath, request, !flags.includes("n"));
}

export const hostHelpers: Record<string, Helper> = {
  /** Elsewhere than on the PATH, this is what an MPI launcher is given to start its daemons with. */
  ssh(args, socketPath) {
    if (lastNameOf(parentOf(host.args[0]!)) === hostCommandsFolder) return logIn(args, socketPath);
    const { hostName, words } = parseArguments(args);
    return runInPod(socketPath, { type: "ssh", host: hostName, words, state: ownState() });
  },
  /** The image's `scp` would run `ssh` by its whole path. */
  scp: (args) => runHidden("scp", ["-S", `${parentOf(host.args[0]!)}/ssh`, ...args], "the image has no scp"),
  hostname(args, socketPath) {
    const own = readText(`${parentOf(socketPath)}/${ownNameFile}`);
    if (own && ["", "-s", "--short"].includes(args.join())) return writeAll(1, `${own}\n`);
    return runHidden("hostname", args, "the image has no hostname");
  },
};
