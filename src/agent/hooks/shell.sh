# shellcheck shell=bash
# The start of the hook shell: the one bash process in which a container's hooks run, so that each sees what the earlier
# ones set. The agent sends it the statements that follow, one at a time, and reads the answers from descriptor 198.
# A hook may change anything in this shell. So these functions use only builtins, and work under any options.

# Usage: muster_answer TEXT
muster_answer() {
  builtin printf '%s\0' "$1" >&198
}

# Usage: muster_expand TEXT END FOLDER
# Substitutes variables and commands as bash does within double quotes, but leaves quotes in place. END is a line that
# TEXT lacks. A last line with a full stop shows that the expansion ran to its end.
muster_expand() (
  builtin set +eu
  builtin trap - ERR
  # An older bash needs a writable folder for a here-document.
  [[ -w ${TMPDIR:-/tmp} ]] || TMPDIR=$3
  muster_text="\\builtin read -r -d '' <<$2"$'\n'$1$'\n.\n'$2
  builtin set --
  REPLY=
  builtin eval "$muster_text"
  builtin printf %s "$REPLY" >&198
)
