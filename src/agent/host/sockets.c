// Stream sockets over IPv4, IPv6 and Unix paths, and the wait for descriptors. No socket blocks, but those of a pair.
#include <errno.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "host.h"

typedef struct {
  union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
    struct sockaddr_un local;
  };
  socklen_t size;
} Address;

// An address is a numeric IP address with a port, or else the path of a Unix socket.
static Address to_address(JSValueConst *arguments) {
  const char *name = to_text(arguments[0]);
  Address address = {.local.sun_family = AF_UNIX, .size = sizeof address.local};
  if (JS_IsUndefined(arguments[1])) {
    if (strlen(name) >= sizeof address.local.sun_path) throw_errno(ENAMETOOLONG);
    strcpy(address.local.sun_path, name);
    return address;
  }
  uint16_t port = htons((uint16_t)to_int(arguments[1]));
  struct addrinfo *found, hints = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
  if (getaddrinfo(name, NULL, &hints, &found)) throw_errno(EINVAL);
  memcpy(&address.local, found->ai_addr, address.size = found->ai_addrlen);
  freeaddrinfo(found);
  *(address.any.sa_family == AF_INET ? &address.v4.sin_port : &address.v6.sin6_port) = port;
  return address;
}

static JSValue new_address(const struct sockaddr *address) {
  char text[NI_MAXHOST] = "";
  getnameinfo(address, sizeof(struct sockaddr_in6), text, sizeof text, NULL, 0, NI_NUMERICHOST);
  return new_string(text);
}

// An option that does not apply to a socket's family is refused, which does no harm.
static void set_option(int descriptor, int level, int name, int value) { setsockopt(descriptor, level, name, &value, sizeof value); }

// The script joins its small writes itself. A listening socket passes its options on to those that it accepts.
static int open_socket(const Address *address) {
  int descriptor = (int)checked(socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  set_option(descriptor, IPPROTO_TCP, TCP_NODELAY, 1);
  return descriptor;
}

static JSValue socket_if(bool has_worked, int descriptor) {
  if (has_worked) return JS_NewInt32(js, descriptor);
  int error = errno;
  close(descriptor);
  throw_errno(error);
}

static JSValue listen_at(JSValueConst *arguments) {
  Address address = to_address(arguments);
  int descriptor = open_socket(&address);
  set_option(descriptor, SOL_SOCKET, SO_REUSEADDR, 1);
  set_option(descriptor, IPPROTO_IPV6, IPV6_V6ONLY, 0);
  return socket_if(bind(descriptor, &address.any, address.size) == 0 && listen(descriptor, 4096) == 0, descriptor);
}

// The port that a socket is bound to, which the kernel picks for a socket that listens on port 0.
static JSValue port_of(JSValueConst *arguments) {
  Address address = {.size = sizeof address.local};
  checked(getsockname(to_int(arguments[0]), &address.any, &address.size));
  if (address.any.sa_family == AF_UNIX) throw_errno(EAFNOSUPPORT);
  return JS_NewInt32(js, ntohs(address.any.sa_family == AF_INET ? address.v4.sin_port : address.v6.sin6_port));
}

static JSValue connect_to(JSValueConst *arguments) {
  Address address = to_address(arguments);
  int descriptor = open_socket(&address);
  return socket_if(connect(descriptor, &address.any, address.size) == 0 || errno == EINPROGRESS, descriptor);
}

static JSValue check_connection(JSValueConst *arguments) {
  int error = 0;
  checked(getsockopt(to_int(arguments[0]), SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error}));
  if (error) throw_errno(error);
  return JS_UNDEFINED;
}

static JSValue accept_connection(JSValueConst *arguments) {
  int descriptor = accept4(to_int(arguments[0]), NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
  return descriptor < 0 && errno == EAGAIN ? JS_UNDEFINED : JS_NewInt64(js, checked(descriptor));
}

// This blocks until DNS has answered.
static JSValue resolve(JSValueConst *arguments) {
  struct addrinfo *found, hints = {.ai_socktype = SOCK_STREAM};
  if (getaddrinfo(to_text(arguments[0]), NULL, &hints, &found)) return JS_NewArray(js);
  JSValue addresses = JS_NewArray(js);
  for (struct addrinfo *each = found; each; each = each->ai_next) append(addresses, new_address(each->ai_addr));
  freeaddrinfo(found);
  return addresses;
}

static JSValue addresses_of(JSValueConst *arguments) {
  const char *interface = JS_IsUndefined(arguments[0]) ? NULL : to_text(arguments[0]);
  struct ifaddrs *found;
  checked(getifaddrs(&found));
  JSValue addresses = JS_NewArray(js);
  for (struct ifaddrs *each = found; each; each = each->ifa_next) {
    bool is_ip = each->ifa_addr && (each->ifa_addr->sa_family == AF_INET || each->ifa_addr->sa_family == AF_INET6);
    if (is_ip && (!interface || strcmp(each->ifa_name, interface) == 0)) append(addresses, new_address(each->ifa_addr));
  }
  freeifaddrs(found);
  return addresses;
}

static JSValue make_poller(JSValueConst *arguments) {
  (void)arguments;
  return JS_NewInt64(js, checked(epoll_create1(EPOLL_CLOEXEC)));
}

// Asks for one report of these events, or for none. It returns false for a file, which is always ready.
static JSValue watch(JSValueConst *arguments) {
  int poller = to_int(arguments[0]), descriptor = to_int(arguments[1]), events = to_int(arguments[2]);
  struct epoll_event event = {.events = (uint32_t)events | EPOLLONESHOT, .data.fd = descriptor};
  int result = epoll_ctl(poller, events ? EPOLL_CTL_MOD : EPOLL_CTL_DEL, descriptor, &event);
  if (result < 0 && errno == ENOENT) result = events ? epoll_ctl(poller, EPOLL_CTL_ADD, descriptor, &event) : 0;
  if (result < 0 && errno == EPERM) return JS_FALSE;
  checked(result);
  return JS_TRUE;
}

static JSValue await_events(JSValueConst *arguments) {
  struct epoll_event events[256];
  int count = epoll_wait(to_int(arguments[0]), events, sizeof events / sizeof *events, to_int(arguments[1]));
  if (count < 0 && errno != EINTR) throw_errno(errno);
  JSValue ready = JS_NewArray(js);
  for (int at = 0; at < count; at++) append(ready, new_numbers(2, (double[]){events[at].data.fd, events[at].events}));
  return ready;
}

static JSValue make_socket_pair(JSValueConst *arguments) {
  (void)arguments;
  int ends[2];
  checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends));
  return new_numbers(2, (double[]){ends[0], ends[1]});
}

const HostFunction socket_functions[] = {
    {"socketPair", make_socket_pair},
    {"listen", listen_at},
    {"portOf", port_of},
    {"connect", connect_to},
    {"checkConnection", check_connection},
    {"accept", accept_connection},
    {"resolve", resolve},
    {"addressesOf", addresses_of},
    {"poller", make_poller},
    {"watch", watch},
    {"awaitEvents", await_events},
    {NULL, NULL},
};
