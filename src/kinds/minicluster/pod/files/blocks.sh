# shellcheck shell=bash
# Files travel as a tar archive that is cut into checked blocks. Each block follows a line "block CRC BYTES", with the
# two numbers that cksum prints for it, and a line "end" follows the last. cli/files/blocks.ts is the other side.
# A block waits in memory while it is checked, so that a pod whose disk is full can still send its files.

block_bytes=$((8 * 1024 * 1024))
block_file=$muster_dir/block.$$

# Usage: read_block BYTES
read_block() {
  dd bs=1M count="$1" iflag=count_bytes,fullblock status=none of="$block_file"
}

# Usage: receive_blocks [COPY]. Prints the archive that arrives as input, and appends the blocks to the file COPY.
# It returns 3 if the input ends early or is damaged, in which case another try may succeed.
receive_blocks() {
  local kind crc bytes
  while IFS=' ' read -r -n 100 -t 120 kind crc bytes && [[ $kind == block && $bytes =~ ^[0-9]{1,8}$ ]]; do
    read_block "$bytes" || return 1
    [[ $(cksum <"$block_file") == "$crc $bytes" ]] || return 3
    [[ ! $1 ]] || { echo "block $crc $bytes" && cat "$block_file"; } >>"$1" || return 1
    cat "$block_file" || return 1
  done
  [[ $kind == end ]] || return 3
  [[ ! $1 ]] || echo end >>"$1"
}

# Usage: send_blocks FD. Prints its input as blocks. The reader answers each with a line on FD, and may be two behind.
send_blocks() {
  local count=0
  while read_block "$block_bytes" || return; [[ -s $block_file ]]; do
    ((count++ < 2)) || read -r -t 120 -u "$1" _ || return
    echo "block $(cksum <"$block_file")"
    cat "$block_file" || return
  done
}
