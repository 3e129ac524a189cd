// Processes, signals, limits and the clock.
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "host.h"

// Linux has had these resources since version 2.6.25.
enum { RESOURCES = 16 };

// All that a new program starts with. It is read before the fork, since the child must not throw.
typedef struct {
  const char *path, *folder, *pid_variable;
  char **args, **environment;
  size_t descriptor_count, limit_count;
  struct {
    int target, source;
  } *descriptors;
  struct rlimit limits[RESOURCES];
  int lowest_spare_descriptor;
  mode_t umask;
  bool has_own_session;
} Program;

static rlim_t to_limit(JSValueConst value) { return to_number(value) < 0 ? RLIM_INFINITY : (rlim_t)to_number(value); }

static struct rlimit to_limits(JSValueConst pair) { return (struct rlimit){to_limit(item(pair, 0)), to_limit(item(pair, 1))}; }

static Program to_program(JSValueConst options) {
  JSValueConst descriptors = field(options, "descriptors"), limits = field(options, "limits");
  Program program = {
      .path = to_text(field(options, "path")),
      .folder = to_text(field(options, "folder")),
      .pid_variable = to_text(field(options, "pidVariable")),
      .args = to_texts(field(options, "args")),
      .environment = to_texts(field(options, "environment")),
      .descriptor_count = length_of(descriptors),
      .limit_count = length_of(limits),
      .umask = (mode_t)to_int(field(options, "umask")),
      .has_own_session = to_bool(field(options, "hasOwnSession")),
  };
  if (program.limit_count > RESOURCES) throw_errno(EINVAL);
  for (size_t at = 0; at < program.limit_count; at++) program.limits[at] = to_limits(item(limits, at));
  program.descriptors = scratch(program.descriptor_count * sizeof *program.descriptors);
  for (size_t at = 0; at < program.descriptor_count; at++) {
    int target = program.descriptors[at].target = to_int(item(item(descriptors, at), 0));
    program.descriptors[at].source = to_int(item(item(descriptors, at), 1));
    if (target >= program.lowest_spare_descriptor) program.lowest_spare_descriptor = target + 1;
  }
  return program;
}

// Replaces this process with the program. It returns only if that fails, with the cause in errno.
static void become(Program *program) {
  if (program->has_own_session) setsid();
  // One descriptor's source may be another's target, so all are first moved above the targets.
  for (size_t at = 0; at < program->descriptor_count; at++) {
    int *source = &program->descriptors[at].source;
    if ((*source = fcntl(*source, F_DUPFD_CLOEXEC, program->lowest_spare_descriptor)) < 0) return;
  }
  for (size_t at = 0; at < program->descriptor_count; at++)
    if (dup2(program->descriptors[at].source, program->descriptors[at].target) < 0) return;
  if (chdir(program->folder) < 0) return;
  umask(program->umask);
  // A limit that this process may not raise stays as it is.
  for (size_t at = 0; at < program->limit_count; at++) setrlimit((int)at, &program->limits[at]);
  for (int number = 1; number < NSIG; number++) signal(number, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, NULL);
  environ = program->environment;
  char pid[16];
  snprintf(pid, sizeof pid, "%d", getpid());
  if (*program->pid_variable && setenv(program->pid_variable, pid, 1) < 0) return;
  execv(program->path, program->args);
}

static JSValue exec(JSValueConst *arguments) {
  Program program = to_program(arguments[0]);
  become(&program);
  throw_errno(errno);
}

// The child reports a failure through a pipe, which a successful exec closes.
static JSValue spawn(JSValueConst *arguments) {
  Program program = to_program(arguments[0]);
  int report[2], error = 0;
  checked(pipe2(report, O_CLOEXEC));
  pid_t pid = fork();
  if (pid == 0) {
    int descriptor = fcntl(report[1], F_DUPFD_CLOEXEC, program.lowest_spare_descriptor);
    if (descriptor >= 0) become(&program);
    error = errno;
    _exit(write(descriptor >= 0 ? descriptor : report[1], &error, sizeof error) < 0 ? 126 : 127);
  }
  if (pid < 0) error = errno;
  close(report[1]);
  if (pid > 0 && read(report[0], &error, sizeof error) > 0) waitpid(pid, NULL, 0);
  close(report[0]);
  if (error) throw_errno(error);
  return JS_NewInt32(js, pid);
}

static JSValue reap(JSValueConst *arguments) {
  (void)arguments;
  int status;
  struct rusage usage;
  pid_t pid = wait4(-1, &status, WNOHANG, &usage);
  if (pid <= 0) return JS_UNDEFINED;
  bool was_signalled = WIFSIGNALED(status);
  int code = was_signalled ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  return new_numbers(4, (double[]){pid, code, was_signalled, (double)usage.ru_maxrss * 1024});
}

static JSValue send_signal(JSValueConst *arguments) {
  return JS_NewBool(js, kill(to_int(arguments[0]), to_int(arguments[1])) == 0);
}

static JSValue catch_signals(JSValueConst *arguments) {
  sigset_t signals;
  sigemptyset(&signals);
  for (size_t at = 0; at < length_of(arguments[0]); at++) sigaddset(&signals, to_int(item(arguments[0], at)));
  checked(sigprocmask(SIG_BLOCK, &signals, NULL));
  return JS_NewInt64(js, checked(signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC)));
}

static JSValue adopt_orphans(JSValueConst *arguments) {
  (void)arguments;
  checked(prctl(PR_SET_CHILD_SUBREAPER, 1));
  return JS_UNDEFINED;
}

static double from_limit(rlim_t limit) { return limit >= (rlim_t)1 << 62 ? -1 : (double)limit; }

static JSValue get_limits(JSValueConst *arguments) {
  (void)arguments;
  JSValue limits = JS_NewArray(js);
  struct rlimit limit;
  for (int resource = 0; resource < RESOURCES && getrlimit(resource, &limit) == 0; resource++)
    append(limits, new_numbers(2, (double[]){from_limit(limit.rlim_cur), from_limit(limit.rlim_max)}));
  return limits;
}

static JSValue set_limit(JSValueConst *arguments) {
  struct rlimit limit = to_limits(arguments[1]);
  checked(setrlimit(to_int(arguments[0]), &limit));
  return JS_UNDEFINED;
}

// The umask can be read only by replacing it.
static JSValue identity(JSValueConst *arguments) {
  (void)arguments;
  mode_t mask = umask(0);
  umask(mask);
  return new_numbers(4, (double[]){getpid(), getppid(), geteuid(), mask});
}

static JSValue now(JSValueConst *arguments) {
  (void)arguments;
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return JS_NewFloat64(js, (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6);
}

static JSValue exit_now(JSValueConst *arguments) { exit(to_int(arguments[0])); }

const HostFunction process_functions[] = {
    {"spawn", spawn},
    {"exec", exec},
    {"reap", reap},
    {"kill", send_signal},
    {"catchSignals", catch_signals},
    {"adoptOrphans", adopt_orphans},
    {"limits", get_limits},
    {"setLimit", set_limit},
    {"identity", identity},
    {"now", now},
    {"exit", exit_now},
    {NULL, NULL},
};
