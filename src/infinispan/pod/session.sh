# shellcheck shell=bash
# Runs one CLI process, and sends it one line at a time. The CLI exits with 0 even when the server rejects a
# command. So each line is followed by an `echo` of a marker, and is judged by the output before the marker:
# the CLI prints errors in red, and data without colour.

cli=/opt/infinispan/bin/cli.sh
marker=muster-$RANDOM$RANDOM$RANDOM
red=$'^\e\\[[0-9;]*(31|91)[0-9;]*m'
colour=$'\e\\[[0-9;]*m'
# From Infinispan 16.0.9, a CLI with no terminal prints only the server's errors in red. This matches its own.
plain_error='^([A-Za-z]+(Exception|Error): |Batch error: |ISPN[0-9]+: )'
# Connection errors that waiting cannot cure. The last is how the CLI of 15.2 reports a refused login.
permanent_error='[Cc]redentials|[Cc]ertif|not allowed|PKIX|[Kk]ey[Ss]tore|^Cannot read the array length because .* is null'
is_running=
has_plain_errors=

start_cli() {
  [[ $to_cli ]] && exec {to_cli}>&- {from_cli}<&-
  # The coprocess waits for a line before it starts the CLI. bash closes the descriptors of a coprocess that
  # has ended, so they must be copied first.
  coproc session {
    read -r _
    set -- "$cli" --properties "$properties" "${cli_options[@]}" --file /dev/fd/3
    # This script's own variables have lower-case names, and the CLI must see the user's values for any such name.
    for MUSTER_ENTRY in "${MUSTER_ENVIRONMENT[@]}"; do
      [[ $MUSTER_ENTRY =~ ^([a-z][a-z0-9_]*)= ]] && unset -v "${BASH_REMATCH[1]}" && export "${MUSTER_ENTRY?}"
    done
    exec "$@" 3<&0 </dev/null 2>&1
  } 2>/dev/null
  exec {to_cli}>&"${session[1]}" {from_cli}<&"${session[0]}"
  eval "exec ${session[1]}>&- ${session[0]}<&-"
  echo >&"$to_cli"
  is_running=1
}

# Whether a line of output that is not red still reports a failure of the command in `verb`.
is_plain_error() {
  [[ $verb =~ ^(get|query|echo|task)$ ]] && return 1
  [[ $1 == "The command is not available in the current context." ]] && return
  [[ ! $reply && $1 =~ ^Usage:\ (batch\ )?"$verb " && ! $command =~ \ (-h|--help)( |$) ]] && return
  [[ $has_plain_errors && ($verb =~ ^(cd|cache|counter|container)$ || $1 =~ $plain_error) ]]
}

# Usage: send_line LINE PRINTER
# Runs LINE in the CLI, and calls PRINTER with each line of its output. Sets `reply` to the start of that output,
# and `error` to the part of it that reports an error. Fails if there is such a part.
send_line() {
  local command=$1 line verb is_last='' is_red count=0
  read -r verb _ <<<"${command:0:100}"
  reply='' error=''
  printf '%s\necho %s\n' "$command" "$marker" 2>/dev/null 1>&"$to_cli"
  until [[ $is_last ]]; do
    IFS= read -r -u "$from_cli" line || is_running='' is_last=1
    [[ ${line: -1} == $'\r' ]] && line=${line:0:-1}
    [[ $line == *"$marker" ]] && line=${line%"$marker"} is_last=1
    [[ ! $line && $is_last || $line == "Picked up "@(JAVA_TOOL|_JAVA)_OPTIONS* ]] && continue
    is_red=
    [[ ${line:0:20} =~ $red ]] && is_red=1
    for ((count = 0; count < 20; count++)); do
      [[ $line == *$'\e'* && $line =~ $colour ]] || break
      line=${line//"${BASH_REMATCH[0]}"/}
    done
    [[ $verb == ls && $line =~ ^(.*[^ ])\ +$ ]] && line=${BASH_REMATCH[1]}
    # The CLI's own message would mislead: its line number counts our `echo` lines, and its file is /dev/fd/3.
    [[ $line == *"/dev/fd/3, line "* ]] && line="the CLI cannot run this line." is_red=1
    if [[ $is_red || $error ]] || { [[ $line ]] && is_plain_error "${line:0:200}"; }; then
      ((${#error} > 2000)) || error+="${error:+ }${line:0:2000}"
      error=${error:-an error without words}
    fi
    ((${#reply} > 2000)) || reply+="${reply:+ }${line:0:2000}"
    "$2" "$line"
  done
  [[ $is_running ]] || error=${error:-the CLI ended: ${reply:-it gave no reason}}
  [[ ! $error ]]
}

# The CLI prints only the body of a refusal, which may be empty. Java's HTTP client can log each status to a file.
log_responses() {
  printf '%s\n' handlers=java.util.logging.FileHandler java.util.logging.FileHandler.{pattern=/muster/http.log,limit=100000} \
    java.util.logging.FileHandler.formatter=java.util.logging.SimpleFormatter >/muster/logging.properties
  # cli.sh names another log manager, and only this variable overrides a command line.
  export _JAVA_OPTIONS="$_JAVA_OPTIONS -Djava.util.logging.manager=java.util.logging.LogManager"
  _JAVA_OPTIONS+=" -Djava.util.logging.config.file=/muster/logging.properties -Djdk.httpclient.HttpClient.log=requests"
}

add_http_status() {
  local status
  [[ $error =~ ^(Error|Not\ Found):\ *$ ]] || return 0
  status=$(sed -n 's/.*RESPONSE: (.*) \([0-9]*\) HTTP.*/\1/p' /muster/http.log 2>/dev/null | tail -n 1)
  error="the server answered ${status:+HTTP $status }with no reason"
}

# Checks the connection by running the command `encoding`, because the CLI reports a failed connection in
# plain text and carries on. On failure, sets `error`, and sets `is_permanent` if a retry cannot help.
is_connected() {
  local connect_reply=$reply
  [[ $is_running ]] && send_line encoding : && [[ $reply =~ ^[a-z]+/[a-z] ]] && return
  error=${connect_reply:-${error:-the CLI is not connected}}
  is_permanent=
  [[ $error =~ $permanent_error ]] && is_permanent=1
  # These two messages of the 15.2 CLI do not name their cause, so they are replaced.
  error=${error/#ClosedChannelException: null/the connection is refused, or the host is unknown}
  error=${error/#Cannot read the array length because * is null/the server refuses the credentials}
  return 1
}

# Starts the CLI with each truststore in turn until one connects. If none does, the first failure is reported.
connect() {
  local trust first_error='' first_is_permanent=''
  for trust in "${truststores[@]}"; do
    write_properties "$trust"
    start_cli
    send_line "" :
    is_connected && truststores=("$trust") && return
    [[ $first_error ]] || first_error=$error first_is_permanent=$is_permanent
  done
  error=$first_error is_permanent=$first_is_permanent
  return 1
}

# Connects, and retries for a minute, because the server, its DNS record or a sidecar proxy may still be starting.
# A Batch with a deadline retries until Kubernetes stops the pod. A second timer here would race with that one.
open_session() {
  local pause=1 deadline=$((SECONDS + 60))
  until connect; do
    [[ (${MUSTER_HAS_DEADLINE-} || $SECONDS -lt $deadline) && ! $is_permanent ]] || return 1
    connect_error=$error
    mask "$error"
    echo "muster: not connected yet: $masked"
    sleep "$pause" &
    wait $!
    ((pause >= 8 || (pause *= 2)))
  done
  # This `cd` must fail. If its error is not red, this CLI prints some errors without colour.
  send_line "cd /$marker" : || return 0
  has_plain_errors=1
}
