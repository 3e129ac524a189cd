# shellcheck shell=bash
# The two steps between a command as it is written and its arguments. It is expanded in the hook shell, where the
# hooks' variables are, and it is split into words by the launcher.

# Marks that stand in a command while it is expanded. They start with a run of control characters that no text has.
# Two replace the quotes that the user wrote. A gap keeps a backslash from escaping the quote that follows it.
muster_double_mark=$'\x1c\x1d\x1e'd muster_single_mark=$'\x1c\x1d\x1e's
muster_gap=$'\x1c\x1d\x1e'g muster_kept_gap=$'\x1c\x1d\x1e'k

# Usage: muster_expand VARIABLE TEXT
# Substitutes variables and commands as bash does within double quotes, but leaves quotes in place.
# It fails if TEXT is malformed.
muster_expand() {
  local muster_text=$2 muster_end=END_$$_$RANDOM$RANDOM$RANDOM
  if [[ $2 == *[\$\`\\]* ]]; then
    muster_text=
    # The final dot shows that the expansion ran to its end. An older bash needs a writable folder for a here-document.
    muster_text=$(
      [[ -w ${TMPDIR:-/tmp} ]] || TMPDIR=${muster[base]}
      muster_text=$2
      set --
      # The text is the user's, so it is read with the syntax options and IFS that their hooks have chosen.
      IFS=:
      # shellcheck disable=SC2086
      [[ ! $muster_hook_shopts ]] || shopt -s $muster_hook_shopts
      IFS=${muster_hook_ifs-$' \t\n'}
      eval "\command cat <<$muster_end"$'\n'"$muster_text"$'\n.\n'"$muster_end"
    )
    [[ $muster_text == *. ]] || return 1
    muster_text=${muster_text%.}
    muster_text=${muster_text%$'\n'}
  fi
  builtin printf -v "$1" %s "$muster_text"
}

# Usage: muster_mark_quotes TEXT
# Leaves TEXT in muster_marked, with each quote that is outside any substitution replaced by its mark.
# A gap goes before the quote, and before any backslashes with which the user escaped it.
muster_mark_quotes() {
  local rest=$1 depth=0 token tick=
  local outer=$'^([^\\$`"\']+|\\$[({]|\\\\+["\']|\\\\.|.)' inner=$'^("([^"\\]|\\\\.)*"|\'[^\']*\'|\\\\.|.)'
  muster_marked=
  while [[ $rest ]]; do
    if ((depth > 0)) || [[ $tick ]]; then [[ $rest =~ $inner ]]; else [[ $rest =~ $outer ]]; fi
    token=${BASH_REMATCH[0]:-${rest:0:1}}
    rest=${rest:${#token}}
    case $depth$tick:$token in
    0:*\") token=$muster_gap${token%?}$muster_double_mark ;;
    0:*\') token=$muster_gap${token%?}$muster_single_mark ;;
    0:\`) tick=t ;;
    0t:\`) tick= ;;
    0:\$[\(\{] | [1-9]:[\(\{]) ((++depth)) ;;
    [1-9]:[\)\}]) ((--depth)) ;;
    esac
    muster_marked+=$token
  done
}

# Usage: muster_expand_command VARIABLE TEXT
# Works as muster_expand does, but escapes any quote that comes from a substitution. Only the quotes that the user
# wrote then group words, and only the backslashes that the user wrote escape them. The result is for muster_split.
muster_expand_command() {
  local muster_marked muster_quote muster_double=\" muster_single=\' muster_slash=\\
  muster_mark_quotes "$2"
  muster_expand muster_marked "$muster_marked" || return
  for muster_quote in "$muster_double" "$muster_single"; do
    muster_marked=${muster_marked//$muster_quote/$muster_gap"$muster_slash"$muster_quote}
  done
  # Hooks can read the result, so a gap stays only where it is needed, which is after a backslash.
  muster_marked=${muster_marked//"$muster_slash$muster_gap"/"$muster_slash"$muster_kept_gap}
  muster_marked=${muster_marked//$muster_gap/}
  muster_marked=${muster_marked//$muster_double_mark/$muster_double}
  builtin printf -v "$1" %s "${muster_marked//$muster_single_mark/$muster_single}"
}

# This function and the next work on the local variables of muster_split.
muster_end_word() {
  local matches IFS=
  word=${word//$muster_kept_gap/} pattern=${pattern//$muster_kept_gap/}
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
# Quotes group, a quote that is escaped or has no partner is a plain character,
# and unquoted patterns match files.
muster_split() {
  local rest=$1 word='' pattern='' is_word='' is_pattern='' taken quoted apostrophe=\'
  local space='^[[:space:]]+' plain=$'^[^[:space:]"\'\\]+' escaped=$'^\\\\(["\'])'
  local double='^"(([^"\]|\\.)*)"' single=$'^\'(([^\'\\]|\\\\.)*)\''
  while [[ $rest ]]; do
    if [[ $rest =~ $space ]]; then
      taken=${BASH_REMATCH[0]}
      muster_end_word
    elif [[ $rest =~ $plain ]]; then
      taken=${BASH_REMATCH[0]}
      word+=$taken pattern+=$taken is_word=1
      [[ $taken == *[\*\?\[]* ]] && is_pattern=1
    elif [[ $rest =~ $double || $rest =~ $single || $rest =~ $escaped ]]; then
      taken=${BASH_REMATCH[0]}
      quoted=${BASH_REMATCH[1]//\\\"/\"}
      muster_add_quoted "${quoted//\\$apostrophe/$apostrophe}"
    else
      taken=${rest:0:1}
      muster_add_quoted "$taken"
    fi
    rest=${rest:${#taken}}
  done
  muster_end_word
}
