import { bytesOf, textOf } from "../../protocol/bytes.ts";
import type { ProcessState } from "../../protocol/control.ts";
import type { Variables } from "../../protocol/link.ts";
import { fileNames, type HookName } from "../../protocol/settings.ts";
import type { Container } from "../container.ts";
import { PodFailure } from "../pod.ts";
import { host } from "../system/host.ts";
import { until } from "../system/loop.ts";
import { Child, devNull, findBash, keepAsHelper, pipeFromChild, pipeToChild } from "../system/processes.ts";
import type { Stream } from "../system/stream.ts";
import functions from "./shell.sh";
import { markQuotes, quote, restoreQuotes } from "./words.ts";

/** The shell's descriptors. They are high, so that a hook's own do not replace them. `shell.sh` names the last too. */
const descriptors = { diverted: 195, output: 196, statements: 197, answers: 198 };

/** Bash keeps these for itself, so they say nothing of what the hooks have done. */
const shellsOwn = /^(_|SHLVL|muster_.*)$/;

/** A hook has ended the shell, or has returned another status than 0. */
export class HookExit extends Error {
  constructor(readonly code: number) {
    super(`the hook shell exited with ${code}`);
  }
}

export interface ShellOptions {
  /** The container's place in `containers`. */
  position: number;
  /** Where the hooks write, and where a hook writes that is run with `isDiverted`. */
  output: number;
  diverted?: number;
}

/**
 * The bash process in which a container's hooks run. It is started only when a hook or an expansion needs it, so an
 * image that has neither needs no bash. Until then its variables are only kept here.
 */
export class HookShell {
  /** The process, while it runs. */
  child: Child | undefined;
  #statements: Stream | undefined;
  readonly #answers: string[] = [];
  /** The variables that Muster has set for the hooks alone. */
  readonly #variables = new Map<string, string>();
  readonly #original: Variables;

  constructor(
    private readonly container: Container,
    /** What a process inherits that the shell starts. It is brought up to date after each hook. */
    public state: ProcessState,
    private readonly options: ShellOptions,
  ) {
    this.#original = state.environment;
  }

  has(hook: HookName): boolean {
    return this.container.has(fileNames.hook(this.options.position, hook));
  }

  /** Sets variables for the hooks. The work does not get them, even if the container has a variable of the same name. */
  set(variables: Variables): void {
    for (const [name, value] of Object.entries(variables)) {
      this.#variables.set(name, value);
      this.#send(`${name}=${quote(value)}`);
    }
  }

  export(variables: Variables): void {
    this.state = { ...this.state, environment: { ...this.state.environment, ...variables } };
    for (const [name, value] of Object.entries(variables))
      this.#send(`\\builtin export ${name}=${quote(value)}`);
  }

  /** The value of one of the variables that `set` has set. A hook may have changed it. */
  async get(name: string): Promise<string> {
    return this.child ? this.#ask(`\\muster_answer "\${${name}-}"`) : (this.#variables.get(name) ?? "");
  }

  /** Runs a hook, if the container has it. `status` is what it finds in `$?`. It rejects with a `HookExit`. */
  async run(hook: HookName, { status = 0, isDiverted = false } = {}): Promise<void> {
    if (!this.has(hook)) return;
    await this.start();
    const isSilenced = this.container.settings.logging.quiet && hook !== "post" && hook !== "command";
    const output = `&${isDiverted ? descriptors.diverted : descriptors.output}`;
    const redirections = isSilenced ? `>/dev/null 2>${hook === "init" ? output : "&1"}` : `>${output} 2>&1`;
    // The hook is sourced at the top level, so that what it declares stays global.
    const path = quote(this.container.path(fileNames.hook(this.options.position, hook)));
    const setStatus = status
      ? `{ (\\builtin exit ${status}) && \\builtin :; } 2>/dev/null; `
      : "{ \\builtin :; } 2>/dev/null; ";
    this.#statements?.write(bytesOf(`${setStatus}\\builtin source ${path} ${redirections}\n`));
    const code = Number(await this.#ask('\\muster_answer "$?"'));
    if (code !== 0) throw new HookExit(code);
    if (hook !== "post") await this.#readState();
  }

  /** Substitutes the hooks' variables and commands in a text. It resolves with nothing if the text is malformed. */
  async expand(text: string): Promise<string | undefined> {
    if (!/[$`\\]/.test(text)) return text;
    await this.start();
    const words = [
      text,
      `END_${Math.random().toString(36).slice(2)}`,
      this.container.settings.paths.shared,
    ].map(quote);
    const expansion = `\\muster_expand ${words.join(" ")} 2>&${descriptors.output} || \\builtin :`;
    const answer = await this.#ask(`${expansion}; \\muster_answer ''`);
    // A backslash at the end of the text joins the full stop to that line.
    return answer.endsWith(".\n") ? answer.replace(/\n?\.\n$/, "") : undefined;
  }

  /** As `expand`, for a text that is then split into words. Only the quotes that the user wrote group words. */
  async expandCommand(text: string): Promise<string | undefined> {
    const expanded = await this.expand(markQuotes(text));
    return expanded === undefined ? undefined : restoreQuotes(expanded);
  }

  /** Starts the shell, unless it runs. Like any bash, it first reads the file that `BASH_ENV` names. */
  async start(): Promise<void> {
    if (this.child) return;
    const bash = findBash();
    if (!bash)
      throw new PodFailure(
        "StartFailed",
        "the image has no bash, which hooks such as --pre, `command` and `commands.script` need; `args` does not",
      );
    const [[statements, statementsEnd], [answers, answersEnd]] = [pipeToChild(), pipeFromChild()];
    const { output, diverted = output } = this.options;
    const given = {
      [descriptors.diverted]: diverted,
      [descriptors.output]: output,
      [descriptors.statements]: statementsEnd,
      [descriptors.answers]: answersEnd,
    };
    // Until its first statement, bash could only complain of a locale that the image lacks.
    const command = {
      args: [bash, `/proc/self/fd/${descriptors.statements}`],
      state: this.state,
      descriptors: { 0: devNull(), 1: output, 2: devNull(), ...given },
    };
    this.child = keepAsHelper(new Child(command));
    for (const end of [statementsEnd, answersEnd]) host.close(end);
    this.#statements = statements;
    void this.#readAnswers(answers);
    statements.write(bytesOf(`exec ${descriptors.statements}<&- 2>&1\n${functions}`));
    this.set(Object.fromEntries(this.#variables));
    if (this.container.settings.logging.strict) this.#send("set -eEu -o pipefail");
    if (this.state.environment.BASH_ENV) await this.#readState();
  }

  /** If a hook has set `BASH_ENV`, this adds what that file exports, which a task that is no shell would otherwise lack. */
  async applyBashEnv(): Promise<void> {
    const { BASH_ENV: file } = this.state.environment;
    if (file && file !== this.#original.BASH_ENV) await this.#readState(`"$BASH" -c 'exec "$@"' muster `);
  }

  /** Lets the shell exit, which runs a hook's EXIT trap. */
  async close(): Promise<void> {
    await this.#statements?.drained();
    this.#statements?.close();
    await this.child?.ended;
  }

  /** A hook's aliases do not apply to a word that begins with a backslash, and its `set -x` traces to /dev/null. */
  #send(statement: string): void {
    this.#statements?.write(bytesOf(`{ ${statement}; } 2>/dev/null\n`));
  }

  async #ask(statement: string): Promise<string> {
    const child = this.child!;
    this.#send(statement);
    await until(() => this.#answers.length > 0 || !child.isRunning);
    if (this.#answers.length === 0) throw new HookExit(child.code!);
    return this.#answers.shift()!;
  }

  async #readAnswers(pipe: Stream): Promise<void> {
    let rest = "";
    for (let bytes; (bytes = await pipe.read()); ) {
      const answers = (rest + textOf(bytes)).split("\0");
      rest = answers.pop()!;
      this.#answers.push(...answers);
    }
    pipe.close();
  }

  /** Only a child of the shell sees exactly what the shell passes on, so the shell runs a helper that describes itself. */
  async #readState(prefix = ""): Promise<void> {
    const helper = [...this.container.helperArgs, "describe"].map(quote).join(" ");
    const answer = await this.#ask(
      `\\builtin command ${prefix}${helper} ${descriptors.answers} || \\builtin :; \\muster_answer ''`,
    );
    if (!answer)
      throw new PodFailure(
        "HookFailed",
        "the hooks have left their shell unable to start a program, as by too large a variable or too low a ulimit",
      );
    const state = JSON.parse(answer) as ProcessState;
    const isMusters = ([name, value]: [string, string]): boolean =>
      name in this.#original && this.#variables.get(name) === value;
    const ofHooks = Object.entries(state.environment).filter(
      (entry) => !shellsOwn.test(entry[0]) && !isMusters(entry),
    );
    const restored = Object.entries(this.#original).filter(
      ([name]) => shellsOwn.test(name) || this.#variables.has(name),
    );
    this.state = { ...state, environment: Object.fromEntries([...restored, ...ofHooks]) };
  }
}
