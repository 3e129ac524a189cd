import type { Exports, Variables } from "../../protocol/link.ts";
import { fileNames, type HookName } from "../../protocol/settings.ts";
import { describeExit } from "../../protocol/signals.ts";
import { exportsAfter } from "../decide/environment.ts";
import { installHostCommands } from "../hosts/commands.ts";
import { type Pod, PodFailure } from "../pod.ts";
import { exists, isWritable, makeFolders, readText, resolvePath } from "../system/files.ts";
import { glob } from "../system/glob.ts";
import { orNothing } from "../system/host.ts";
import { until } from "../system/loop.ts";
import { HookExit, HookShell } from "./shell.ts";
import { pathVariables, saveScript, setVariablesAfterInit } from "./variables.ts";
import { isBlank, splitWords } from "./words.ts";

/** The steps of the main container before and after the work. `docs/minicluster.md` has their order. */

/** What a runtime may do between the hooks, such as setting variables for them. */
export interface HookPoints {
  afterInit?(shell: HookShell): void | Promise<void>;
  beforePre?(shell: HookShell): void | Promise<void>;
  beforeBrokerPre?(shell: HookShell): void | Promise<void>;
}

/** What the lead is to run. */
export interface Work {
  /** The words of `commands.prefix` and of the command. `args` and `rawScript` stand there as `exactCommand`. */
  prefix: string[];
  command: string[];
  /** All of those words, with `args` and `rawScript` as they are. */
  args: string[];
  launcherFlags: string[];
  /** Whether the hooks have left another working directory than the pod began with, which other pods may lack. */
  hasMoved: boolean;
}

/** Splits an expanded text into words, with its patterns matched in the shell's folder. */
export function wordsOf(text: string, { state }: HookShell): string[] {
  return splitWords(text, (pattern) => glob(pattern, state.folder));
}

/** Expands one of the spec's fields as part of a command. */
export async function expandField(shell: HookShell, field: string, text = ""): Promise<string> {
  const expanded = await shell.expandCommand(text);
  if (expanded === undefined)
    throw new PodFailure("HookFailed", `${field} could not be expanded; see the log`);
  return expanded;
}

/** With this variable a pod's short host name, such as `$mainHost`, resolves in any other pod. */
function localDomain(domain: string): string | undefined {
  const [subdomain, ...rest] = domain.split(".");
  const searched = /^search[ \t]+(.*)$/m.exec(readText("/etc/resolv.conf") ?? "")?.[1]?.split(/[ \t]+/) ?? [];
  const own = searched.find((each) => `${each}.`.startsWith(`${rest.join(".")}.`));
  return own && [...searched, `${subdomain}.${own}`].join(" ");
}

/** The variables that every task has. */
function podVariables(pod: Pod): Variables {
  const { settings, introduction, state } = pod;
  const domains = state.environment.LOCALDOMAIN || localDomain(settings.domain);
  return {
    MUSTER_POD: String(pod.rank),
    MUSTER_PODS: String(settings.size),
    MUSTER_POD_IP: introduction.address,
    MUSTER_OUTPUTS: `${pod.stateFolder}/outputs`,
    // Python holds back what it prints to a pipe, and that would be lost when a task crashes or is stopped.
    PYTHONUNBUFFERED: state.environment.PYTHONUNBUFFERED ?? "1",
    ...(pod.isLead && { MUSTER_LEAD: introduction.address }),
    ...(domains && { LOCALDOMAIN: domains }),
    ...installHostCommands(pod),
  };
}

export class Steps {
  readonly shell: HookShell;
  #exports: Exports;
  #wasCommandEmptied = false;

  /** `postOutput` is where a worker's `post` hook writes. */
  constructor(
    private readonly pod: Pod,
    private readonly points: HookPoints,
    postOutput?: number,
  ) {
    const state = { ...pod.state, environment: { ...pod.state.environment, ...podVariables(pod) } };
    this.shell = new HookShell(pod.container, state, {
      position: pod.settings.position,
      output: pod.ownOutput,
      diverted: postOutput,
    });
    this.#exports = exportsAfter(0, state);
    pod.state = state;
  }

  /** Runs the hooks that come before the work, and resolves with what they have left for it. */
  async prepare(): Promise<Exports> {
    const { pod, shell, points } = this;
    const { container, settings } = pod;
    shell.set(pathVariables(container));
    // Sites load their software through BASH_ENV, and a command or a script counts on that.
    if (shell.state.environment.BASH_ENV && !container.exactArgs(settings.position)) await shell.start();
    await this.#runHook("init");
    setVariablesAfterInit(container, shell);
    await points.afterInit?.(shell);
    shell.set({ hosts: settings.hosts, mainHost: settings.mainHost, workdir: shell.state.folder });
    shell.set({ command: await this.#command() });
    this.#useInterface();
    await points.beforePre?.(shell);
    await this.#runHook("pre");
    this.#exports = exportsAfter(1, shell.state, this.#exports);
    if (pod.isLead) await points.beforeBrokerPre?.(shell);
    await this.#runHook(pod.isLead ? "brokerPre" : "workerPre");
    await shell.applyBashEnv();
    this.#checkLogDirectory();
    pod.state = shell.state;
    return (this.#exports = exportsAfter(2, shell.state, this.#exports));
  }

  /** The work, now that the last hook before it has run. An interactive cluster has none. */
  async work(): Promise<Work> {
    const { container, settings } = this.pod;
    const { shell } = this;
    const command = settings.mode === "interactive" ? "" : await this.#finalCommand();
    if (isBlank(command) && this.#wasCommandEmptied)
      throw new PodFailure("HookFailed", "command is empty once it is expanded");
    const split = async (field: string, text?: string): Promise<string[]> =>
      isBlank(command) ? [] : wordsOf(await expandField(shell, field, text), shell);
    const prefix = await split("commands.prefix", settings.prefix);
    const words = wordsOf(command, shell);
    return {
      prefix,
      command: words,
      args: [...prefix, ...this.#withExactArgs(words, container.exactArgs(settings.position))],
      launcherFlags: await split("launcherFlags", settings.launcherFlags),
      hasMoved: this.#exports.folder[0] > 0,
    };
  }

  /** Runs the `post` hook, and resolves with its exit code. It finds the work's exit code in `$?`. */
  async post(status: number): Promise<number> {
    const { pod, shell } = this;
    pod.handle("beginHook");
    pod.hook = "post";
    const code = await shell.run("post", { status, isDiverted: true }).then(
      () => 0,
      (error: unknown) => (error instanceof HookExit ? error.code : Promise.reject(error as Error)),
    );
    pod.handle("endHook");
    return code;
  }

  /** The failure of a hook that has exited with this code. */
  failureOf(hook: string, code: number): PodFailure {
    const { pod, node } = this.pod.introduction;
    if (code === 137 && this.pod.cgroup.countMemoryKills() > this.pod.explainedMemoryKills)
      return new PodFailure("OutOfMemory", `the ${hook} hook in pod ${pod} was killed for lack of memory`, {
        report: { pod, node },
        isLogged: false,
      });
    const ending = code === 0 ? "ended the entrypoint before the work ran" : describeExit(code);
    return new PodFailure("HookFailed", `the ${hook} hook ${ending}`, { code, isLogged: false });
  }

  async #runHook(hook: HookName): Promise<void> {
    const { pod } = this;
    // A pod that is being stopped takes no further step.
    await until(() => pod.life === "preparing");
    pod.handle("beginHook");
    pod.hook = hook;
    await this.shell.run(hook).catch((error: unknown) => {
      throw error instanceof HookExit ? this.failureOf(hook, error.code) : error;
    });
    pod.state = this.shell.state;
    pod.handle("endHook");
  }

  /** The first value of the variable `command`, which the later hooks may change. */
  async #command(): Promise<string> {
    const { container, settings, isLead } = this.pod;
    const { position, mode } = settings;
    const text = container.readFile(fileNames.command) ?? "";
    if (container.has(fileNames.script(position))) {
      const command = await saveScript(container, position, this.shell);
      if (!command)
        throw new PodFailure("HookFailed", "commands.script could not be expanded and saved; see the log");
      return command;
    }
    if (container.exactArgs(position)) return container.exactCommand(position).join(" ");
    // The lines of a batch are expanded later, one by one. A command substitution may have effects, so only the lead runs one.
    if (mode.startsWith("batch") || mode === "interactive" || (!isLead && /\$\(|`/.test(text))) return text;
    const command = await expandField(this.shell, "command", text);
    this.#wasCommandEmptied = !isBlank(text) && isBlank(command);
    return command;
  }

  /** A hook may wrap `args` or `rawScript` through `command`. One that drops them has used that name for something else. */
  async #finalCommand(): Promise<string> {
    const { container, settings } = this.pod;
    const command = await this.shell.get("command");
    const exact = container.exactCommand(settings.position).join(" ");
    return container.exactArgs(settings.position) && !command.includes(exact) ? exact : command;
  }

  #withExactArgs(words: string[], args: string[] | undefined): string[] {
    const exact = this.pod.container.exactCommand(this.pod.settings.position);
    const at = words.findIndex((_, start) => exact.every((word, offset) => words[start + offset] === word));
    return args && at >= 0 ? [...words.slice(0, at), ...args, ...words.slice(at + exact.length)] : words;
  }

  #useInterface(): void {
    const { interface: name } = this.pod.settings;
    if (!name) return;
    if (!exists(`/sys/class/net/${name}`))
      throw new PodFailure("StartFailed", `the pod has no network interface ${name}`);
    const { FI_TCP_IFACE, OMPI_MCA_btl_tcp_if_include } = this.shell.state.environment;
    this.shell.export({
      FI_TCP_IFACE: FI_TCP_IFACE || name,
      OMPI_MCA_btl_tcp_if_include: OMPI_MCA_btl_tcp_if_include || name,
    });
  }

  #checkLogDirectory(): void {
    const { directory } = this.pod.settings.logging;
    if (!directory) return;
    const path = resolvePath(this.shell.state.folder, directory);
    orNothing(() => makeFolders(path));
    if (!isWritable(path))
      throw new PodFailure("StartFailed", `logging.directory, ${directory}, is not writable`);
  }
}
