# shellcheck shell=bash
# Files travel as a tar archive that is cut into checked blocks. Each block follows a line "block CRC BYTES", with the
# two numbers that cksum prints for it, and a line "end" follows the last. cli/files/blocks.ts is the other side.
# A block waits in memory while it is checked, so that a pod whose disk is full can still send its files.

block_bytes=$((8 * 1024 * 1024))
# Two files take turns, so that one block is passed on while the next is read.
block_files=("$muster_dir/block.$$."{0,1})

# Usage: read_block BYTES. Reads into the next file, and leaves what cksum says of it in `sum`.
# The file is overwritten in place, which is much faster than making it anew.
read_block() {
  local summary
  block_file=${block_files[++block_count % 2]}
  summary=$(LC_ALL=C dd bs=1M count="$1" iflag=count_bytes,fullblock conv=notrunc of="$block_file" 2>&1) ||
    { echo "$summary" >&2 && return 1; }
  summary=${summary##*$'\n'}
  [[ ${summary%% *} == "${block_sizes[block_count % 2]}" ]] || truncate -s "${summary%% *}" "$block_file"
  block_sizes[block_count % 2]=${summary%% *}
  sum=$(cksum <"$block_file")
}

print_block() {
  echo "block $sum" && cat "$block_file"
}

# Waits for the block before this one to be passed on, and fails if that has failed.
await_block() {
  [[ ! $passer ]] || wait "$passer"
}

# Usage: receive_blocks [COPY]. Prints the archive that arrives as input, and appends the blocks to the file COPY.
# It returns 3 if the input ends early or is damaged, in which case another try may succeed.
receive_blocks() {
  local kind crc bytes sum passer=
  while IFS=' ' read -r -n 100 -t 120 kind crc bytes && [[ $kind == block && $bytes =~ ^[0-9]{1,8}$ ]]; do
    read_block "$bytes" && await_block || return 1
    [[ $sum == "$crc $bytes" ]] || return 3
    { [[ ! $1 ]] || print_block >>"$1"; } && cat "$block_file" &
    passer=$!
  done
  await_block || return 1
  [[ $kind == end ]] || return 3
  [[ ! $1 ]] || echo end >>"$1"
}

# Usage: send_blocks FD. Prints its input as blocks. The reader answers each with a line on FD, and may be three behind.
send_blocks() {
  local sum passer=
  while read_block "$block_bytes" && await_block || return; [[ -s $block_file ]]; do
    ((block_count <= 3)) || read -r -t 120 -u "$1" _ || return
    print_block &
    passer=$!
  done
}
