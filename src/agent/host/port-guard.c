// A library for LD_PRELOAD. It attaches a packet filter to each TCP socket on which a chosen program listens, for
// programs that have no setting for that. It links to no C library, and so uses whichever the program has.
//   PORT_GUARD_PROGRAMS   The file names of those programs, with a slash before and after each.
//   PORT_GUARD_FILTER     A file with the filter, as classic BPF instructions.
#include <fcntl.h>
#include <limits.h>
#include <linux/filter.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct sock_filter instructions[BPF_MAXINSNS];
static struct sock_fprog filter = {0, instructions};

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
  unsetenv("PORT_GUARD_FILTER");
}

__attribute__((constructor)) static void read_filter(void) {
  const char *programs = getenv("PORT_GUARD_PROGRAMS"), *path = getenv("PORT_GUARD_FILTER");
  if (!programs || !path || !is_chosen(programs)) return;
  int file = open(path, O_RDONLY | O_CLOEXEC);
  ssize_t size = read(file, instructions, sizeof instructions);
  close(file);
  if (size > 0) filter.len = (unsigned short)((size_t)size / sizeof *instructions);
  forget_library();
}

int listen(int descriptor, int backlog) {
  int protocol = 0;
  if (filter.len) getsockopt(descriptor, SOL_SOCKET, SO_PROTOCOL, &protocol, &(socklen_t){sizeof protocol});
  // A kernel that has no socket filters, such as gVisor's, refuses this, and the program then listens as usual.
  if (protocol == IPPROTO_TCP) setsockopt(descriptor, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter);
  return (int)syscall(SYS_listen, descriptor, backlog);
}
