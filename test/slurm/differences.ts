// Where Muster means to differ from Slurm 22.05. Each entry says how Slurm's answer to a case changes, and why.
// docs/migration/slurm.md lists the same differences for users.

const chatter = {
  reason: "srun does not narrate how it ends a step",
  change: (answer) =>
    answer.replace(
      /^srun: (Force Terminated|launch\/slurm:|Job step aborted|forcing job termination).*\n/gm,
      "",
    ),
};

export const differences = {
  "exit-kill-on-bad-exit": chatter,
  "exit-signal-and-code": chatter,
  "exit-task-killed": chatter,
  "signal-term-kills-the-step": chatter,
  "exit-script-killed": {
    reason: "a script that a signal kills gives 128 and the signal's number",
    change: (answer) => answer.replace("exit code 1\n", "exit code 137\n"),
  },
  "layout-one-task-per-node": {
    reason: "srun's own --ntasks-per-node outweighs the job's number of tasks",
    change: (answer) => answer.replace(/(?<=alone:\n)[^]*(?=with --ntasks)/, "0: c-0\n1: c-1\n"),
  },
  "scontrol-hostnames-expands-ranges": {
    reason: "scontrol fails for a list that it cannot read",
    change: (answer) => answer.replace("_parse_single_range: ", "").replace(/0\n$/, "1\n"),
  },
};
