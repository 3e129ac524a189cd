# shellcheck shell=bash
# The line index says which task wrote which lines of the log, so that the CLI can still tell once the lead has ended.
# It is a list of runs, "TASK:LINES," each, and ends with a full stop. TASK is `-` for none, and `?` if it is not known.
# The report has the index of the last lines. One that outgrows the report goes to the log, below the lines that it
# describes. A quiet log takes no such line, so the older half of the index is forgotten instead.

line_index='' run_task=- run_lines=0
line_index_bytes=1200

# Usage: index_lines TASK LINES
index_lines() {
  last_task=$1
  if [[ $1 != "$run_task" ]] && (($2 > 0)); then
    end_run
    run_task=$1
  fi
  run_lines=$((run_lines + $2))
}

end_run() {
  ((run_lines == 0)) || line_index+=$run_task:$run_lines,
  run_lines=0
}

forget_older_runs() {
  local run count=0 older=${line_index:0:${#line_index} - line_index_bytes / 2}
  older=${older%,*}
  line_index=${line_index:${#older}+1}
  for run in ${older//,/ }; do count=$((count + ${run#*:})); done
  line_index="?:$count,$line_index"
}

# Call this only where the log is at the start of a line.
make_room_in_index() {
  local text lines
  ((${#line_index} > line_index_bytes)) || return 0
  [[ ! ${muster[quiet]} ]] || { forget_older_runs && return; }
  end_run
  text="muster: line index: $line_index.\\n" line_index=
  muster_write_log
  muster_add_to_spool ${#text} muster_write_record - 2
}

report_index() {
  [[ $last_task ]] || return 0
  end_run
  ((${#line_index} <= line_index_bytes + 100)) || forget_older_runs
  # A run of no lines names the task that wrote last, whose line may lack its line break.
  muster_report lineIndex "$line_index$last_task:0,."
} 2>/dev/null
