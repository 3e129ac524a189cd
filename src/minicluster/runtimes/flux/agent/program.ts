import type { AttemptPlan } from "../../../../agent/decide/lead.ts";
import { helperPath } from "../../../../agent/helpers/install.ts";
import type { HookShell } from "../../../../agent/hooks/shell.ts";
import { expandField, type Work, wordsOf } from "../../../../agent/hooks/steps.ts";
import { type Pod, PodFailure } from "../../../../agent/pod.ts";
import { exists, lastNameOf } from "../../../../agent/system/files.ts";
import { runCommand } from "../../../../agent/system/processes.ts";
import type { AttemptSetup, Step, Variables } from "../../../../protocol/link.ts";
import { findLinkedMpi, wrongMpi } from "../../launching/linked-mpi.ts";
import { asScript } from "../../launching/shares.ts";
import { fluxPathsOf, fluxSettingsOf } from "./settings.ts";
import { findProgramStart } from "./submit-options.ts";

/** Builds what the lead runs in the instance, for each mode. */
export class Program {
  /** Whether the last plan had the tasks run under the wrapper. Any other program is judged as a whole. */
  isWrapped = false;
  #optionFlags = "";
  #submitCommand: string[] = [];

  constructor(
    private readonly pod: Pod,
    private readonly shell: HookShell,
    private readonly work: Work,
    /** The script of a batch. */
    private readonly batchFile: string | undefined,
  ) {}

  /** Whether there is nothing to run, so that the instance stays up until it is shut down. */
  get isStanding(): boolean {
    return this.work.command.length === 0;
  }

  /** Expands the spec's options, and checks that the work can run under this Flux. */
  async prepare(): Promise<void> {
    if (this.isStanding) return;
    const { optionFlags, submitCommand } = fluxSettingsOf(this.pod.settings);
    this.#optionFlags = await expandField(this.shell, "flux.optionFlags", optionFlags);
    if (this.pod.settings.mode !== "submit") return;
    this.#submitCommand = wordsOf(
      await expandField(this.shell, "flux.submitCommand", submitCommand),
      this.shell,
    );
    if (await this.#needsPmix()) this.#optionFlags = `-opmi=pmix ${this.#optionFlags}`;
  }

  /** `pods` is how many the work may ask for, and `environment` is what Flux gives its initial program. */
  plan(pods: number, attempt: number, environment: Variables): AttemptPlan {
    const { tasks, logging } = this.pod.settings;
    const sizes = [(tasks === 0 || tasks >= pods) && `-N ${pods}`, tasks > 0 && `-n${tasks}`];
    const flags = [...sizes, this.#optionFlags, logging.debug && "-vvv"].filter(Boolean).join(" ");
    if (!this.isStanding) this.shell.set({ flags });
    const { setup, ...step } = this.isStanding
      ? { setup: undefined }
      : this.#run(wordsOf(flags, this.shell), attempt);
    this.isWrapped = !!setup;
    if (attempt === 1 && (!setup || setup.keepsLaunchersInput)) this.#checkInput();
    return {
      setupOf: () => ({ args: [], variables: {}, defaults: {}, ...setup }),
      steps: "args" in step ? [{ rank: 0, step: { ...step, environment, processes: [{}] } }] : [],
    };
  }

  /** Only the wrapper can give the job's standard input to task 0. A pipe that stays open may well be meant for nobody. */
  #checkInput(): void {
    const { stdin, mode } = this.pod.settings;
    if (!stdin || mode === "launcher" || this.isStanding) return;
    const problem = "standard input cannot reach task 0 in this mode, or with these options, of Flux";
    if (stdin === "file") throw new PodFailure("StartFailed", `${problem}; use --upload, or add --no-stdin`);
    this.pod.warn(`warning: ${problem}, so the tasks do not get it`);
  }

  #run(options: string[], attempt: number): Pick<Step, "kind" | "args"> & { setup?: Partial<AttemptSetup> } {
    const { pod, work, batchFile } = this;
    const script = (args: string[]): Pick<Step, "kind" | "args"> => ({
      kind: "script",
      args: asScript(args, pod),
    });
    if (pod.settings.mode === "launcher") return script(work.args);
    if (batchFile)
      return script([...work.prefix, pod.container.path("agent"), "flux-batch", batchFile, ...options]);
    const submitted = [...options, "--quiet", "--watch", ...work.command];
    const isPlain =
      fluxSettingsOf(pod.settings).mayWrapTasks &&
      work.prefix.length === 0 &&
      this.#submitCommand.join(" ") === "flux submit";
    const start = isPlain ? findProgramStart(submitted) : undefined;
    const has = (option: string): boolean =>
      submitted.slice(0, start).some((word) => word.split("=")[0] === option);
    // A task of Flux's would wait for ever for input that nobody sends.
    if (start === undefined)
      return script([
        ...work.prefix,
        ...this.#submitCommand,
        ...(has("--input") ? [] : ["--input=/dev/null"]),
        ...submitted,
      ]);
    // The command may begin with more options, which stay Flux's.
    const args = work.args.slice(start - (submitted.length - work.command.length));
    const name = pod.container.exactArgs(pod.settings.position) ? pod.settings.name : lastNameOf(args[0]!);
    // The wrapper enters each pod's own folder, which Flux would complain of if another pod lacks it.
    const own = [`--job-name=${name}`, ...(work.hasMoved ? ["--cwd=/"] : [])];
    return {
      kind: "launcher",
      args: [
        "flux",
        "submit",
        ...own,
        ...submitted.slice(0, start),
        helperPath(pod.container, "task"),
        String(attempt),
      ],
      setup: { args, keepsLaunchersFolder: has("--cwd"), keepsLaunchersInput: has("--input") },
    };
  }

  /**
   * Open MPI 5 learns of its other tasks only through PMIx, which Flux has only with the plugin flux-pmix. No other work
   * is given PMIx, since MPICH refuses to start if it is offered both ways.
   */
  async #needsPmix(): Promise<boolean> {
    const { pod, work } = this;
    const { tasks, size } = pod.settings;
    if (this.#optionFlags.includes("pmi=") || (tasks || size) === 1) return false;
    const mpi = await findLinkedMpi(work.args.slice(work.prefix.length), pod);
    if (mpi?.kind !== "Open MPI 5") return false;
    const { stdout } = await runCommand(["flux", "config", "builtin", "shell_pluginpath"], pod.state);
    const folders = [
      ...stdout.trimEnd().split(":"),
      `${fluxPathsOf(pod.settings).view}/lib/flux/shell/plugins`,
    ];
    if (!folders.some((folder) => exists(`${folder}/pmix.so`)))
      throw wrongMpi(mpi, "this Flux lacks flux-pmix, so set runtime: openmpi");
    return true;
  }
}
