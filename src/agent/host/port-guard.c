// A library for LD_PRELOAD. A chosen program gets only the TCP connections that come from the loopback or from a list of
// addresses. Any other is closed before the program sees it. The library links to no C library, and so uses whichever
// the program has.
//   PORT_GUARD_PROGRAMS   The file names of those programs, with a slash before and after each.
//   PORT_GUARD_PEERS      A file with the addresses, with a line break before and after each.
//
// The library also lets the pods exchange their files around a run of a launcher. The launcher waits for the pod's agent
// before its `main`, and again as it exits.
//   PORT_GUARD_LAUNCHERS  The file names of the chosen programs that do so, in the same form.
//   PORT_GUARD_AGENT      The path of the agent's socket.
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "task-watch.h"

enum { most_listeners = 1024 };

// The text of the list. It is unset in a program that was not chosen.
static char *peers;
// By listener: one more than the descriptor of a connection that `poll` has accepted for the program.
static int accepted[most_listeners];

static int is_chosen(const char *programs) {
  char path[PATH_MAX];
  ssize_t size = readlink("/proc/self/exe", path, sizeof path - 2);
  if (size <= 0) return 0;
  path[size] = 0;
  char *name = strrchr(path, '/');
  path[size] = '/';
  path[size + 1] = 0;
  return name && strstr(programs, name);
}

// A chosen program hides the library from the programs that it starts. The library must be the first in LD_PRELOAD.
static void forget_library(void) {
  const char *libraries = getenv("LD_PRELOAD"), *others = libraries ? strchr(libraries, ':') : NULL;
  if (others) setenv("LD_PRELOAD", others + 1, 1);
  else unsetenv("LD_PRELOAD");
  unsetenv("PORT_GUARD_PROGRAMS");
  unsetenv("PORT_GUARD_PEERS");
}

static struct sockaddr_un agent = {.sun_family = AF_UNIX};
// The id of the process that has begun a step. A child that it forks has another, and so does not end the step.
static pid_t launcher;

// Sends the agent a StepRequest of protocol/control.ts, in a frame of protocol/frames.ts, and waits for the connection
// to end. Any answer means that the step has failed, and the agent has then said why.
static void await_files(const char *edge) {
  char frame[80] = {0}, answer;
  int size = snprintf(frame + 8, sizeof frame - 8, "{\"type\":\"step\",\"edge\":\"%s\",\"pid\":%d}", edge, launcher);
  frame[3] = (char)(size + 4);
  frame[7] = (char)size;
  int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  ssize_t result;
  do result = connect(connection, (struct sockaddr *)&agent, sizeof agent);
  while (result < 0 && errno == EINTR);
  if (result == 0) result = send(connection, frame, (size_t)size + 8, MSG_NOSIGNAL);
  if (result > 0)
    do result = read(connection, &answer, 1);
    while (result < 0 && errno == EINTR);
  if (result < 0) dprintf(2, "muster: the launcher cannot reach the pod's agent: %s\n", strerror(errno));
  close(connection);
  if (result == 0) return;
  fflush(NULL);
  _exit(1);
}

static void begin_step(void) {
  const char *launchers = getenv("PORT_GUARD_LAUNCHERS"), *path = getenv("PORT_GUARD_AGENT");
  if (!launchers || !path || !is_chosen(launchers)) return;
  snprintf(agent.sun_path, sizeof agent.sun_path, "%s", path);
  launcher = getpid();
  await_files("begin");
}

__attribute__((destructor)) static void end_step(void) {
  if (launcher == getpid()) await_files("end");
}

// If the list cannot be read, only the loopback is let in.
__attribute__((constructor)) static void prepare(void) {
  const char *programs = getenv("PORT_GUARD_PROGRAMS"), *path = getenv("PORT_GUARD_PEERS");
  if (!programs || !path || !is_chosen(programs)) return;
  FILE *file = fopen(path, "re");
  if (!file || getdelim(&peers, &(size_t){0}, 0, file) < 0) peers = "";
  if (file) fclose(file);
  begin_step();
  unsetenv("PORT_GUARD_LAUNCHERS");
  unsetenv("PORT_GUARD_AGENT");
  // The daemons that a launcher starts in its own pod need the library to watch their tasks. The watcher then hides it.
  if (!watch_tasks()) forget_library();
}

// Whether a peer may connect. The first that may not is named, since it could be a pod whose address was translated.
static int is_welcome(const struct sockaddr_storage *peer) {
  static int has_warned;
  char text[INET6_ADDRSTRLEN], line[INET6_ADDRSTRLEN + 2];
  if (peer->ss_family == AF_INET)
    inet_ntop(AF_INET, &((const struct sockaddr_in *)peer)->sin_addr, text, sizeof text);
  else if (peer->ss_family == AF_INET6)
    inet_ntop(AF_INET6, &((const struct sockaddr_in6 *)peer)->sin6_addr, text, sizeof text);
  else return 1;
  const char *address = !strncmp(text, "::ffff:", 7) && strchr(text, '.') ? text + 7 : text;
  snprintf(line, sizeof line, "\n%s\n", address);
  if (!strncmp(address, "127.", 4) || !strcmp(address, "::1") || strstr(peers, line)) return 1;
  if (!has_warned) dprintf(2, "muster: the launcher refused a connection from %s, which is no pod of this job\n", address);
  has_warned = 1;
  return 0;
}

// The C library's own accept4 is hidden by the one below. Like that one, this lets a thread be cancelled while it waits.
static int accept_any(int listener, struct sockaddr *peer, socklen_t *size, int flags) {
  int type;
  pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, &type);
  int connection = (int)syscall(SYS_accept4, listener, peer, size, flags);
  pthread_setcanceltype(type, &type);
  return connection;
}

enum { failed = -1, refused = -2 };

static int accept_one(int listener) {
  struct sockaddr_storage peer;
  int connection = accept_any(listener, (struct sockaddr *)&peer, &(socklen_t){sizeof peer}, SOCK_CLOEXEC);
  if (connection == failed || is_welcome(&peer)) return connection;
  close(connection);
  return refused;
}

static int has_slot(int descriptor) {
  return descriptor >= 0 && descriptor < most_listeners;
}

int accept4(int listener, struct sockaddr *restrict peer, socklen_t *restrict size, int flags) {
  if (!peers) return accept_any(listener, peer, size, flags);
  int connection = refused;
  if (has_slot(listener) && accepted[listener]) {
    connection = accepted[listener] - 1;
    accepted[listener] = 0;
  }
  while (connection == refused) connection = accept_one(listener);
  if (connection == failed) return failed;
  if (flags & SOCK_NONBLOCK) fcntl(connection, F_SETFL, O_NONBLOCK);
  if (!(flags & SOCK_CLOEXEC)) fcntl(connection, F_SETFD, 0);
  if (peer) getpeername(connection, peer, size);
  return connection;
}

int accept(int listener, struct sockaddr *restrict peer, socklen_t *restrict size) {
  return accept4(listener, peer, size, 0);
}

// Whether an entry's events are for the program. A listener's are only if its next connection is welcome.
static int screen(struct pollfd *entry) {
  int is_listener = 0;
  if (entry->revents == POLLIN && has_slot(entry->fd) && !accepted[entry->fd])
    getsockopt(entry->fd, SOL_SOCKET, SO_ACCEPTCONN, &is_listener, &(socklen_t){sizeof is_listener});
  int connection = is_listener ? accept_one(entry->fd) : failed;
  if (connection == refused) entry->revents = 0;
  else if (connection != failed) accepted[entry->fd] = connection + 1;
  if (has_slot(entry->fd) && accepted[entry->fd]) entry->revents |= POLLIN;
  return entry->revents != 0;
}

// Hydra polls, and then waits in accept. If a stranger had woken it, it would wait there and do nothing else.
int poll(struct pollfd *entries, nfds_t count, int milliseconds) {
  for (nfds_t at = 0; peers && at < count; at++)
    if (has_slot(entries[at].fd) && accepted[entries[at].fd]) milliseconds = 0;
  const struct timespec limit = {milliseconds / 1000, milliseconds % 1000 * 1000000L};
  for (;;) {
    int woken = ppoll(entries, count, milliseconds < 0 ? NULL : &limit, NULL), ready = 0;
    if (!peers || woken < 0) return woken;
    for (nfds_t at = 0; at < count; at++) ready += screen(&entries[at]);
    if (ready > 0 || woken == 0) return ready;
  }
}

// A program that was compiled with _FORTIFY_SOURCE may call this in place of poll.
int __poll_chk(struct pollfd *entries, nfds_t count, int milliseconds, size_t size) {
  if (size / sizeof *entries < count) abort();
  return poll(entries, count, milliseconds);
}

// Open MPI gives its `ssh` a process group both in the child and in the parent. If the child has already run its program,
// the parent's call is refused. That does no harm, but Open MPI would warn of it in the work's output.
int setpgid(pid_t process, pid_t group) {
  int result = (int)syscall(SYS_setpgid, process, group);
  return peers && result < 0 && errno == EACCES ? 0 : result;
}
