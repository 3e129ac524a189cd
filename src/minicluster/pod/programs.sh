# shellcheck shell=bash
# Finds out which programs the work runs, and which MPI they are linked to, before it starts.

# Usage: muster_note_program WORD...
# Adds the program of one simple command to muster_programs, and its words to muster_named_words.
muster_note_program() {
  local muster_before='^([A-Za-z_][A-Za-z0-9_]*=.*|-.*|[0-9]+|[{!]|if|then|else|do|exec|time|env|nice|nohup|stdbuf)$'
  while [[ $1 =~ $muster_before ]]; do shift; done
  muster_named_words+=" $* "
  [[ " $* " != *[/\ ]"accelerate launch "* ]] || muster_programs+=(accelerate-launch)
  # The program follows the options of `uv run` and its like, and any word after them may be an option's value.
  if [[ ${1##*/} =~ ^(uv|poetry|pixi|pdm|hatch|pipenv|conda|mamba|micromamba)$ && $2 == run ]]; then
    muster_programs+=("$1")
    shift 2
    while [[ $1 && $1 != *.py ]]; do muster_programs+=("$1") && shift; done
  fi
  if [[ ${1##*/} == python* && $2 == -m ]]; then muster_programs+=("$3"); else muster_programs+=("$1"); fi
  muster_arguments=("${@:2}")
}

# Usage: muster_list_programs WORD...
# Leaves the command's program in muster_programs. If that runs a shell script, the programs that the script names
# follow. This is no parser of bash, so it misses a program whose name is computed.
# The words themselves are left in muster_command_words, with those that exact.sh stands for in its place.
# shellcheck disable=SC2034
muster_list_programs() {
  local muster_arguments muster_script muster_text='' muster_command IFS=$' \t'
  muster_programs=()
  # shellcheck source=/dev/null
  [[ $3 != "$muster_files/exact.sh" ]] || source "$muster_files/words.$4"
  muster_command_words=("$@")
  muster_note_program "$@"
  if [[ ${muster_programs[0]##*/} != @(bash|sh|dash|zsh) ]]; then
    muster_script=$(type -P -- "${muster_programs[0]}")
    read -r -n 100 muster_text 2>/dev/null <"$muster_script"
    [[ $muster_text =~ ^#!.*[/\ ](ba|da|z)?sh(\ |$) ]] || return 0
  elif [[ ${muster_arguments[0]} == -*c ]]; then
    muster_text=${muster_arguments[1]}
  else
    muster_script=${muster_arguments[0]}
  fi
  [[ ! -f $muster_script ]] || read -r -d '' -n 65536 muster_text <"$muster_script"
  while read -r -a muster_command; do
    [[ ! ${muster_command[0]} ]] || muster_note_program "${muster_command[@]}"
  done < <(printf '%s\n' "${muster_text//$'\\\n'/ }" | sed 's/\(^\|[[:space:]]\)#.*//' | tr ';&|()`' '\n')
}

# Usage: muster_runs PATTERN. Whether the name of any of muster_programs matches.
muster_runs() {
  local muster_program
  for muster_program in "${muster_programs[@]}"; do [[ ${muster_program##*/} =~ ^($1)$ ]] && return; done
  return 1
}

# Usage: muster_find_mpi WORD...
# Sets muster_mpi to "Open MPI 5", "Open MPI" for an older one, or "MPICH", and muster_mpi_program to the program that
# is linked to it. It fails if there is none, or if the work brings a launcher of its own.
# shellcheck disable=SC2034 # The results are for the caller.
muster_find_mpi() {
  local muster_programs muster_named_words muster_loader muster_path muster_seen=' '
  muster_list_programs "$@"
  muster_runs 'mpirun.*|mpiexec.*|orterun|prterun|flux|srun' && return 1
  # The dynamic loader lists a program's libraries without running it. Not every image has ldd.
  while read -r _ _ _ _ _ muster_loader && [[ $muster_loader != */ld-* ]]; do :; done </proc/$$/maps
  for muster_mpi_program in "${muster_programs[@]}"; do
    [[ $muster_seen != *" $muster_mpi_program "* && $(type -t -- "$muster_mpi_program") == file ]] || continue
    muster_seen+="$muster_mpi_program " muster_path=$(type -P -- "$muster_mpi_program")
    muster_mpi_libraries=$("$muster_loader" --list "$muster_path" 2>/dev/null)
    case $muster_mpi_libraries in
    *libopen-pal.so.[89]*) muster_mpi="Open MPI 5" ;;
    *libopen-pal.so.*) muster_mpi="Open MPI" ;;
    *libmpi.so.12* | *libmpich.so.*) muster_mpi=MPICH ;;
    *) continue ;;
    esac
    return 0
  done
  return 1
}

# Usage: muster_refuse_mpi REMEDY. Fails the start, after muster_find_mpi has found an MPI that the launcher cannot serve.
muster_refuse_mpi() {
  muster_fail StartFailed "$muster_mpi_program is linked to $muster_mpi, so each of its tasks would run alone here; $1"
}

muster_refuse_second_launcher() {
  muster_fail StartFailed "each task would run an mpirun of its own; leave mpirun out of the command, or set launcher: true to run it once"
}
