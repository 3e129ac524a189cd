# shellcheck shell=bash
# Finds where the user's program begins among the arguments of `flux submit`, so that task.sh can go before it.

# Only these options are known to leave a job's output and its number of jobs alone.
muster_valued_options='-[BqtoSNncg]|--(bank|queue|time-limit|urgency|job-name|setopt|setattr|add-file|dependency|requires'
muster_valued_options+='|begin-time|env|env-remove|env-file|rlimit|input|cwd|flags|signal|taskmap|nodes|ntasks|cores'
muster_valued_options+='|cores-per-task|gpus-per-task|tasks-per-node|tasks-per-core|gpus-per-node)'
muster_plain_options='-v+|-x|-u|--(verbose|exclusive|unbuffered|quiet|watch)'

# Usage: muster_find_program VARIABLE ARGUMENT...
# Sets the variable to the number of arguments that are options. It fails if the job must run as it was written.
muster_find_program() {
  local muster_result=$1 muster_total=$(($# - 1)) muster_value
  shift
  while [[ $1 == -* && $1 != -- ]]; do
    muster_value=$1
    if [[ $1 =~ ^($muster_valued_options)$ ]]; then
      shift
      muster_value=$1
    elif ! [[ $1 =~ ^($muster_plain_options)$ || $1 =~ ^($muster_valued_options)= || ${1:0:2} =~ ^($muster_valued_options)$ ]]; then
      return 1
    fi
    # A terminal or a debugger must be attached to the program itself.
    [[ ! $muster_value =~ (^|^-o|[=.])(output|pty|stop-tasks-in-exec) ]] || return 1
    shift
  done
  [[ $1 != -- ]] || shift
  (($# > 0)) && printf -v "$muster_result" %s $((muster_total - $#))
}
