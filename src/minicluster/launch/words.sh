# shellcheck shell=bash
# The two steps between a command as written and its arguments.

# Usage: muster_expand VARIABLE TEXT
# Substitutes as within double quotes, but leaves quotes in place. It fails if TEXT is malformed.
muster_expand() {
  local muster_text=$2 muster_end=END_$$_$RANDOM$RANDOM$RANDOM
  if [[ $2 == *[\$\`\\]* ]]; then
    muster_text=
    # The dot shows that the expansion ran to its end. An older bash needs a folder for the text.
    muster_text=$(
      [[ -w ${TMPDIR:-/tmp} ]] || TMPDIR=${muster[base]}
      eval "cat <<$muster_end"$'\n'"$2"$'\n.\n'"$muster_end"
    )
    [[ $muster_text == *. ]] || return 1
    muster_text=${muster_text%.}
    muster_text=${muster_text%$'\n'}
  fi
  printf -v "$1" %s "$muster_text"
}

muster_end_word() {
  local matches IFS=
  # shellcheck disable=SC2206
  [[ $is_pattern ]] && matches=($pattern)
  if [[ $is_pattern && (-e ${matches[0]} || -L ${matches[0]}) ]]; then
    muster_words+=("${matches[@]}")
  elif [[ $is_word ]]; then
    muster_words+=("$word")
  fi
  word='' pattern='' is_word='' is_pattern=''
}

muster_add_quoted() {
  local escaped=${1//\\/\\\\}
  escaped=${escaped//\*/\\*}
  escaped=${escaped//\?/\\?}
  word+=$1 pattern+=${escaped//\[/\\[} is_word=1
}

# Usage: muster_split TEXT. Appends its words to muster_words.
# Quotes group, a quote with no partner is a plain character, and unquoted patterns match files.
muster_split() {
  local rest=$1 word='' pattern='' is_word='' is_pattern='' taken
  local space='^[[:space:]]+' plain=$'^[^[:space:]"\'\\]+' escaped=$'^\\\\(["\'])'
  local double='^"(([^"\]|\\.)*)"' single="^'([^']*)'"
  while [[ $rest ]]; do
    if [[ $rest =~ $space ]]; then
      taken=${BASH_REMATCH[0]}
      muster_end_word
    elif [[ $rest =~ $plain ]]; then
      taken=${BASH_REMATCH[0]}
      word+=$taken pattern+=$taken is_word=1
      [[ $taken == *[\*\?\[]* ]] && is_pattern=1
    elif [[ $rest =~ $single || $rest =~ $escaped ]]; then
      taken=${BASH_REMATCH[0]}
      muster_add_quoted "${BASH_REMATCH[1]}"
    elif [[ $rest =~ $double ]]; then
      taken=${BASH_REMATCH[0]}
      muster_add_quoted "${BASH_REMATCH[1]//\\\"/\"}"
    else
      taken=${rest:0:1}
      muster_add_quoted "$taken"
    fi
    rest=${rest:${#taken}}
  done
  muster_end_word
}

# Usage: muster_add_words FIELD TEXT. Both steps, for a field of the spec.
muster_add_words() {
  local muster_expanded
  muster_expand muster_expanded "$2" || muster_fail HookFailed "$1 could not be expanded; see the log"
  muster_split "$muster_expanded"
}
