# shellcheck shell=bash
# One CLI process, given a line at a time. It exits 0 when the server rejects a command, so each line is
# followed by an echo, and judged by what comes before that: errors are red, and data is not.

cli=/opt/infinispan/bin/cli.sh
marker=muster-$RANDOM$RANDOM$RANDOM
red=$'^\e\\[[0-9;]*(31|91)[0-9;]*m'
colour=$'\e\\[[0-9;]*m'
# From 16.0.9, only the server's replies are red where there is no terminal.
plain_error='^([A-Za-z]+(Exception|Error): |Batch error: )'
is_running=
has_plain_errors=

start_cli() {
  [[ $to_cli ]] && exec {to_cli}>&- {from_cli}<&-
  # It waits for a line, since bash closes the descriptors of a coprocess that has ended.
  coproc session {
    read -r _
    exec "$cli" --properties "$properties" "${cli_options[@]}" --file /dev/fd/3 3<&0 </dev/null 2>&1
  } 2>/dev/null
  exec {to_cli}>&"${session[1]}" {from_cli}<&"${session[0]}"
  eval "exec ${session[1]}>&- ${session[0]}<&-"
  echo >&"$to_cli"
  is_running=1
}

# Whether a line of output, that is not red, still tells of a failure of the command in `verb`.
is_plain_error() {
  [[ $verb =~ ^(get|query|echo|task)$ ]] && return 1
  [[ $1 == "The command is not available in the current context." ]] && return
  [[ ! $answer && $1 =~ ^Usage:\ (batch\ )?"$verb " && ! $command =~ \ (-h|--help)( |$) ]] && return
  [[ $has_plain_errors && ($verb =~ ^(cd|cache|counter|container)$ || $1 =~ $plain_error) ]]
}

# Usage: ask LINE PRINTER. Sets `answer` to the start of the output, and `error` to the part that is one.
ask() {
  local command=$1 line verb is_last='' is_red count=0
  read -r verb _ <<<"${command:0:100}"
  answer='' error=''
  printf '%s\necho %s\n' "$command" "$marker" 2>/dev/null 1>&"$to_cli"
  until [[ $is_last ]]; do
    IFS= read -r -u "$from_cli" line || is_running='' is_last=1
    [[ ${line: -1} == $'\r' ]] && line=${line:0:-1}
    [[ $line == *"$marker" ]] && line=${line%"$marker"} is_last=1
    [[ ! $line && $is_last || $line == "Picked up JAVA_TOOL_OPTIONS"* ]] && continue
    is_red=
    [[ ${line:0:20} =~ $red ]] && is_red=1
    for ((count = 0; count < 20; count++)); do
      [[ $line == *$'\e'* && $line =~ $colour ]] || break
      line=${line//"${BASH_REMATCH[0]}"/}
    done
    [[ $verb == ls && $line =~ ^(.*[^ ])\ +$ ]] && line=${BASH_REMATCH[1]}
    # The CLI counts our echoes as lines, and knows the script by another name.
    [[ $line == *"/dev/fd/3, line "* ]] && line="the CLI cannot run this line." is_red=1
    if [[ $is_red || $error ]] || { [[ $line ]] && is_plain_error "${line:0:200}"; }; then
      ((${#error} > 2000)) || error+="${error:+ }${line:0:2000}"
      error=${error:-an error without words}
    fi
    ((${#answer} > 2000)) || answer+="${answer:+ }${line:0:2000}"
    "$2" "$line"
  done
  [[ $is_running ]] || error=${error:-the CLI ended: ${answer:-it gave no reason}}
  [[ ! $error ]]
}

# A connection that fails is reported in plain text, and the CLI goes on. So it is asked something.
is_connected() {
  local said=$answer
  [[ $is_running ]] && ask encoding : && [[ $answer =~ ^[a-z]+/[a-z] ]] && return
  error=${said:-${error:-the CLI is not connected}}
  # What the CLI of 15.2 says for these.
  error=${error/#ClosedChannelException: null/the connection is refused, or the host is unknown}
  error=${error/#Cannot read the array length because * is null/the server refuses the credentials}
  return 1
}

connect() {
  local trust first_error=
  for trust in "${trusts[@]}"; do
    write_properties "$trust"
    start_cli
    ask "" :
    is_connected && trusts=("$trust") && return
    first_error=${first_error:-$error}
  done
  error=$first_error
  return 1
}

# The server, its DNS record or a proxy beside us may still be starting.
open_session() {
  local pause=1 deadline=$((SECONDS + 60))
  until connect; do
    [[ $SECONDS -lt $deadline && ! $error =~ [Cc]redentials|[Cc]ertif|not\ allowed|PKIX|[Kk]ey[Ss]tore ]] || return 1
    mask "$error"
    echo "muster: not connected yet: $masked"
    sleep "$pause" &
    wait $!
    ((pause >= 8 || (pause *= 2)))
  done
  ask "cd /$marker" : || return 0
  has_plain_errors=1
}
