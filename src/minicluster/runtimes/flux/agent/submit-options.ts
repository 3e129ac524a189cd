/** Only these options of `flux submit` are known to leave a job's output and its number of jobs alone. */
const valued = new RegExp(
  `^(-[BqtoSNncg]|--(${[
    "bank|queue|time-limit|urgency|job-name|setopt|setattr|add-file|dependency|requires|begin-time|env|env-remove",
    "env-file|rlimit|input|cwd|flags|signal|taskmap|nodes|ntasks|cores|cores-per-task|gpus-per-task|tasks-per-node",
    "tasks-per-core|gpus-per-node",
  ].join("|")}))$`,
);
const plain = /^(-v+|-x|-u|--(verbose|exclusive|unbuffered|quiet|watch))$/;
/** A terminal or a debugger must be attached to the program itself. */
const needsProgram = /(^|^-o|[=.])(output|pty|stop-tasks-in-exec)/;

/** Where the user's program begins among the arguments of `flux submit`. It is unset if the job must run as it was written. */
export function findProgramStart(args: string[]): number | undefined {
  let at = 0;
  for (; args[at]?.startsWith("-") && args[at] !== "--"; at++) {
    const option = args[at]!;
    if (valued.test(option)) at++;
    else if (!plain.test(option) && !valued.test(option.split("=")[0]!) && !valued.test(option.slice(0, 2)))
      return undefined;
    if (needsProgram.test(args[at] ?? "")) return undefined;
  }
  if (args[at] === "--") at++;
  return at < args.length ? at : undefined;
}
