# shellcheck shell=bash

# Loads the scheduler that the spec asks for. Flux loads Fluxion by itself only if both are installed under one prefix,
# which is not so in a view.
muster_choose_scheduler() {
  local modules=${muster[base]}/view/lib/flux/modules
  if [[ ${muster[simple]} ]]; then
    flux module list | grep -q sched-fluxion-qmanager || return 0
    flux module remove sched-fluxion-qmanager
    flux module remove -f sched-fluxion-feasibility
    flux module remove sched-fluxion-resource
    flux module load sched-simple
  elif [[ -e $modules/sched-fluxion-qmanager.so ]] && flux module list | grep -q sched-simple; then
    flux module remove sched-simple
    flux module load "$modules/sched-fluxion-resource.so" && flux module load "$modules/sched-fluxion-qmanager.so" && return
    muster_say "the view's Fluxion did not load; using the simple scheduler"
    flux module remove -f sched-fluxion-resource
    flux module load sched-simple
  fi
}
