# shellcheck shell=bash
# Describes files, in records that each end with a NUL. cli/files/listing.ts reads them, and decides which are results.
#   folder PATH                        The folder in which the relative paths of the next records start.
#   pattern NUMBER                     The next records are what this pattern matches.
#   MODE SIZE MTIME CTIME INODE PATH   A file or a folder. For a link, these are the figures of what it points to.
#   link PATH, and then to PATH        A link that points to something in the same matched folder.
#   missing PATH                       A link that a pattern names, and that points to nothing.
#   astray PATH                        A link in a matched folder that points to nothing, or to a folder above itself.

stat_format='%f %s %.9Y %.9Z %i %n\0'
queued=()

flush_queue() {
  ((${#queued[@]} == 0)) || stat -L --printf "$stat_format" -- "${queued[@]}"
  queued=()
}

# One stat serves many paths, since a process for each would be slow.
describe() {
  if [[ -e $1 ]]; then queued+=("$1"); else stat --printf "$stat_format" -- "$1"; fi
  ((${#queued[@]} < 500)) || flush_queue
}

# Usage: resolve VARIABLE PATH. The result ends with a slash, so that it can be compared as a prefix.
resolve() {
  local path
  IFS= read -r -d '' path < <(realpath -zm -- "$2")
  printf -v "$1" %s/ "${path%/}"
}

list_link() {
  local target outer
  resolve target "$1"
  if [[ $target == "$real_top"* ]]; then
    printf 'link %s\0to %s\0' "$1" "$top/${target#"$real_top"}" && describe "$1"
    return
  fi
  for outer in "${real_tops[@]}"; do
    [[ -e $1 && $outer != "$target"* ]] || { printf 'astray %s\0' "$1" && describe "$1"; return; }
  done
  list_tree "$1" "${real_tops[@]}"
}

list_folder() {
  local entry
  [[ -r $1 && -x $1 ]] || echo "stat: cannot read $1: Permission denied" >&2
  for entry in "$1"/*; do
    if [[ -L $entry ]]; then
      list_link "$entry"
    else
      describe "$entry"
      [[ ! -d $entry ]] || list_folder "$entry"
    fi
  done
}

# Usage: list_tree PATH FOLDER... Follows PATH if it is a link. The folders are those whose links have led here.
list_tree() {
  local top=$1 real_top real_tops
  describe "$top"
  [[ -d $top ]] || return 0
  resolve real_top "$top"
  real_tops=("${@:2}" "$real_top")
  list_folder "$top"
}

print_folder() {
  printf 'folder %s\0' "$(pwd -P)"
}

# Usage: list_matches PATTERN... A path that leads upwards is made absolute.
list_matches() {
  local IFS='' LC_ALL=C number=0 pattern matches path
  shopt -s nullglob globstar
  print_folder
  for pattern in "$@"; do
    printf 'pattern %s\0' $((number++))
    shopt -u dotglob
    # shellcheck disable=SC2206
    if [[ -e $pattern || -L $pattern ]]; then matches=("$pattern"); else matches=($pattern); fi
    shopt -s dotglob
    for path in "${matches[@]}"; do
      [[ -e $path || -L $path ]] || continue
      [[ /$path/ != */../* ]] || path=$(realpath -s -- "$path")
      [[ $path == /* ]] || path=./$path
      if [[ -e $path ]]; then list_tree "$path"; else printf 'missing %s\0' "$path" && describe "$path"; fi
    done
    flush_queue
  done
}
