// A glance at where running threads are.
#include <elf.h>
#include <pthread.h>
#include <sched.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <time.h>
#include <unistd.h>

#include "host.h"

enum { MOST_ADDRESSES = 128 };

typedef struct {
  pid_t thread;
  bool is_awaited;
  size_t count;
  double addresses[MOST_ADDRESSES];
} Glance;

typedef struct {
  Glance *glances;
  size_t count;
  int milliseconds;
  pid_t tracer;
} Round;

// The kernel gives a thread's registers only once that thread has paused.
static bool read_paused(Glance *glance) {
  struct user_regs_struct registers;
  if (ptrace(PTRACE_GETREGSET, glance->thread, (void *)NT_PRSTATUS, &(struct iovec){&registers, sizeof registers}) < 0) return false;
#ifdef __aarch64__
  glance->addresses[glance->count++] = (double)registers.pc;
  glance->addresses[glance->count++] = (double)registers.regs[30];
  uint64_t *stack = (uint64_t *)registers.sp;
#else
  glance->addresses[glance->count++] = (double)registers.rip;
  uint64_t *stack = (uint64_t *)registers.rsp;
#endif
  while (glance->count < MOST_ADDRESSES)
    glance->addresses[glance->count++] = (double)ptrace(PTRACE_PEEKDATA, glance->thread, stack++, NULL);
  return true;
}

// This runs in a thread of its own, whose end lets every traced thread go on as it was. Unlike PTRACE_DETACH, that also
// frees a thread that has yet to pause, and keeps a signal that has just reached one.
static void *trace(void *argument) {
  Round *round = argument;
  round->tracer = (pid_t)syscall(SYS_gettid);
  Glance *end = round->glances + round->count;
  size_t awaited = 0;
  for (Glance *each = round->glances; each < end; each++) {
    each->is_awaited = ptrace(PTRACE_SEIZE, each->thread, NULL, NULL) == 0 && ptrace(PTRACE_INTERRUPT, each->thread, NULL, NULL) == 0;
    awaited += each->is_awaited;
  }
  for (int waited = 0; awaited > 0 && waited < round->milliseconds; waited++) {
    nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    for (Glance *each = round->glances; each < end; each++)
      if (each->is_awaited && each->count == 0 && read_paused(each)) awaited--;
  }
  return NULL;
}

static JSValue glance_at(JSValueConst *arguments) {
  Round round = {.count = length_of(arguments[0]), .milliseconds = to_int(arguments[1])};
  round.glances = scratch(round.count * sizeof *round.glances);
  for (size_t at = 0; at < round.count; at++) round.glances[at] = (Glance){.thread = to_int(item(arguments[0], at))};
  pthread_t tracer;
  int error = pthread_create(&tracer, NULL, trace, &round);
  if (error) throw_errno(error);
  pthread_join(tracer, NULL);
  // The join ends just before the kernel lets the threads go. Until then, `reap` would take their pauses for exits.
  while (syscall(SYS_tgkill, getpid(), round.tracer, 0) == 0) sched_yield();
  JSValue lists = JS_NewArray(js);
  for (size_t at = 0; at < round.count; at++) append(lists, new_numbers(round.glances[at].count, round.glances[at].addresses));
  return lists;
}

const HostFunction tracing_functions[] = {
    {"glanceAt", glance_at},
    {NULL, NULL},
};
