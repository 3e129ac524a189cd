// A part of the library for LD_PRELOAD that port-guard.c describes. It makes a chosen program start each of its tasks
// under the watcher, agent/helpers/watcher.ts.
//   PORT_GUARD_WATCHER  The watcher's path.
//   PORT_GUARD_TASK     The name of the variable in which a launcher gives a task its number. Only a task has it.
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "task-watch.h"

// They are unset in a program whose tasks are not watched.
static char *watcher, *task_variable;

bool watch_tasks(void) {
  const char *path = getenv("PORT_GUARD_WATCHER"), *name = getenv("PORT_GUARD_TASK");
  // If the launcher had the variable itself, all that it starts would look like a task.
  if (!path || !name || getenv(name)) return false;
  watcher = strdup(path);
  task_variable = strdup(name);
  return true;
}

static bool is_task(char *const environment[]) {
  if (!watcher || !task_variable) return false;
  size_t length = strlen(task_variable);
  for (; environment && *environment; environment++)
    if (!strncmp(*environment, task_variable, length) && (*environment)[length] == '=') return true;
  return false;
}

// It returns only if the watcher cannot be run. It is called after a fork, so it must not allocate.
static void run_watcher(const char *program, char *const args[], char *const environment[]) {
  size_t count = 0;
  while (args[count]) count++;
  const char *words[count + 3];
  words[0] = watcher;
  words[1] = program;
  for (size_t at = 0; at <= count; at++) words[at + 2] = args[at];
  syscall(SYS_execve, watcher, words, environment);
}

// Open MPI starts a task with this.
int execve(const char *path, char *const args[], char *const environment[]) {
  if (is_task(environment)) run_watcher(path, args, environment);
  return (int)syscall(SYS_execve, path, args, environment);
}

// Hydra starts a task with this.
int execvp(const char *name, char *const args[]) {
  if (is_task(environ)) run_watcher(name, args, environ);
  return execvpe(name, args, environ);
}
