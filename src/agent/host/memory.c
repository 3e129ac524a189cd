// The script's memory. The C library maps each large block anew, and the faults on its pages cost more than all else that
// is done with a piece of output. So the large blocks that were freed last are kept, and used again.
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "host.h"

enum { SMALLEST_KEPT = 32 << 10, LARGEST_KEPT = 512 << 10, MOST_KEPT = 6 };

static void *kept[MOST_KEPT];

static bool is_large(size_t size) { return size >= SMALLEST_KEPT && size <= LARGEST_KEPT; }

static size_t size_of(const void *block) { return block ? malloc_usable_size((void *)block) : 0; }

static void *allocate(void *unused, size_t size) {
  (void)unused;
  if (!is_large(size)) return malloc(size);
  for (int at = 0; at < MOST_KEPT; at++) {
    void *block = kept[at];
    if (size_of(block) < size || size_of(block) > 2 * size) continue;
    kept[at] = NULL;
    return block;
  }
  // Rounding up lets the block serve a later piece that is a little larger.
  return malloc(size + SMALLEST_KEPT - size % SMALLEST_KEPT);
}

// QuickJS has checked that the product does not overflow.
static void *allocate_zeros(void *unused, size_t count, size_t size) {
  void *block = allocate(unused, count * size);
  return block ? memset(block, 0, count * size) : NULL;
}

static void release(void *unused, void *block) {
  (void)unused;
  if (!is_large(size_of(block))) return free(block);
  int at = 0;
  while (at < MOST_KEPT - 1 && kept[at]) at++;
  free(kept[at]);
  memmove(kept + 1, kept, (size_t)at * sizeof *kept);
  kept[0] = block;
}

static void *resize(void *unused, void *block, size_t size) {
  (void)unused;
  return realloc(block, size);
}

const JSMallocFunctions allocator = {allocate_zeros, allocate, release, resize, size_of};
