// Files, folders and descriptors. Every descriptor is closed when a program is started.
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "host.h"

static JSValue succeeded(long result) {
  checked(result);
  return JS_UNDEFINED;
}

// The flags are letters, because their numbers differ between architectures.
static JSValue open_file(JSValueConst *arguments) {
  const char *letters = to_text(arguments[1]);
  bool reads = strchr(letters, 'r'), writes = strchr(letters, 'w');
  int flags = O_CLOEXEC | O_NOCTTY | (reads && writes ? O_RDWR : writes ? O_WRONLY : O_RDONLY);
  if (strchr(letters, 'c')) flags |= O_CREAT;
  if (strchr(letters, 'x')) flags |= O_EXCL;
  if (strchr(letters, 't')) flags |= O_TRUNC;
  if (strchr(letters, 'a')) flags |= O_APPEND;
  if (strchr(letters, 'n')) flags |= O_NONBLOCK;
  mode_t mode = JS_IsUndefined(arguments[2]) ? 0666 : (mode_t)to_int(arguments[2]);
  return JS_NewInt64(js, checked(open(to_text(arguments[0]), flags, mode)));
}

static JSValue close_file(JSValueConst *arguments) { return succeeded(close(to_int(arguments[0]))); }

static JSValue read_bytes(JSValueConst *arguments) {
  static uint8_t buffer[256 * 1024];
  int descriptor = to_int(arguments[0]);
  size_t size = (size_t)to_int(arguments[1]);
  if (size > sizeof buffer) size = sizeof buffer;
  ssize_t count = JS_IsUndefined(arguments[2]) ? read(descriptor, buffer, size)
                                               : pread(descriptor, buffer, size, (off_t)to_number(arguments[2]));
  if (count < 0 && errno == EAGAIN) return JS_UNDEFINED;
  return JS_NewUint8ArrayCopy(js, buffer, (size_t)checked(count));
}

static JSValue write_bytes(JSValueConst *arguments) {
  int descriptor = to_int(arguments[0]);
  Bytes bytes = to_bytes(arguments[1]);
  ssize_t count = write(descriptor, bytes.data, bytes.size);
  return JS_NewInt64(js, count < 0 && errno == EAGAIN ? 0 : checked(count));
}

static JSValue make_pipe(JSValueConst *arguments) {
  (void)arguments;
  int ends[2];
  checked(pipe2(ends, O_CLOEXEC));
  return new_numbers(2, (double[]){ends[0], ends[1]});
}

static JSValue count_unread(JSValueConst *arguments) {
  int count;
  checked(ioctl(to_int(arguments[0]), FIONREAD, &count));
  return JS_NewInt64(js, count);
}

static JSValue resize_pipe(JSValueConst *arguments) { return succeeded(fcntl(to_int(arguments[0]), F_SETPIPE_SZ, to_int(arguments[1]))); }

static JSValue set_blocking(JSValueConst *arguments) {
  int descriptor = to_int(arguments[0]), flags = (int)checked(fcntl(descriptor, F_GETFL));
  return succeeded(fcntl(descriptor, F_SETFL, to_bool(arguments[1]) ? flags & ~O_NONBLOCK : flags | O_NONBLOCK));
}

// An inode's number and a time in nanoseconds have more digits than the script's numbers, so they are given as text.
static JSValue describe(JSValueConst *arguments) {
  struct stat status;
  int flags = to_bool(arguments[1]) ? AT_SYMLINK_NOFOLLOW : 0;
  checked(JS_IsNumber(arguments[0]) ? fstat(to_int(arguments[0]), &status) : fstatat(AT_FDCWD, to_text(arguments[0]), &status, flags));
  JSValue result = JS_NewObject(js);
  char text[64];
  JS_SetPropertyStr(js, result, "mode", JS_NewUint32(js, status.st_mode));
  JS_SetPropertyStr(js, result, "size", JS_NewInt64(js, status.st_size));
  JS_SetPropertyStr(js, result, "device", JS_NewInt64(js, (int64_t)status.st_dev));
  snprintf(text, sizeof text, "%ju", (uintmax_t)status.st_ino);
  JS_SetPropertyStr(js, result, "inode", new_string(text));
  snprintf(text, sizeof text, "%jd.%09ld", (intmax_t)status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
  JS_SetPropertyStr(js, result, "modifiedAt", new_string(text));
  snprintf(text, sizeof text, "%jd.%09ld", (intmax_t)status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
  JS_SetPropertyStr(js, result, "changedAt", new_string(text));
  return result;
}

static JSValue list_folder(JSValueConst *arguments) {
  DIR *folder = opendir(to_text(arguments[0]));
  if (!folder) throw_errno(errno);
  JSValue names = JS_NewArray(js);
  for (struct dirent *entry; errno = 0, entry = readdir(folder);)
    if (strcmp(entry->d_name, ".") && strcmp(entry->d_name, "..")) append(names, new_string(entry->d_name));
  int error = errno;
  closedir(folder);
  if (!error) return names;
  JS_FreeValue(js, names);
  throw_errno(error);
}

static JSValue read_link(JSValueConst *arguments) {
  char text[PATH_MAX];
  return new_text(text, (size_t)checked(readlink(to_text(arguments[0]), text, sizeof text)));
}

static JSValue real_path(JSValueConst *arguments) {
  char path[PATH_MAX];
  if (!realpath(to_text(arguments[0]), path)) throw_errno(errno);
  return new_string(path);
}

static JSValue set_modified_at(JSValueConst *arguments) {
  struct timespec time = {(time_t)to_number(arguments[1]), (long)to_number(arguments[2])};
  return succeeded(utimensat(AT_FDCWD, to_text(arguments[0]), (struct timespec[]){time, time}, AT_SYMLINK_NOFOLLOW));
}

static JSValue count_free_bytes(JSValueConst *arguments) {
  struct statvfs status;
  checked(statvfs(to_text(arguments[0]), &status));
  return JS_NewFloat64(js, (double)status.f_bavail * (double)status.f_frsize);
}

static JSValue sync_file_system(JSValueConst *arguments) {
  int descriptor = (int)checked(open(to_text(arguments[0]), O_RDONLY | O_CLOEXEC));
  int error = syncfs(descriptor) ? errno : 0;
  close(descriptor);
  if (error) throw_errno(error);
  return JS_UNDEFINED;
}

static JSValue is_allowed(JSValueConst *arguments) { return JS_NewBool(js, access(to_text(arguments[0]), to_int(arguments[1])) == 0); }
static JSValue make_folder(JSValueConst *arguments) { return succeeded(mkdir(to_text(arguments[0]), (mode_t)to_int(arguments[1]))); }
static JSValue make_fifo(JSValueConst *arguments) { return succeeded(mkfifo(to_text(arguments[0]), (mode_t)to_int(arguments[1]))); }
static JSValue make_link(JSValueConst *arguments) { return succeeded(symlink(to_text(arguments[0]), to_text(arguments[1]))); }
static JSValue set_mode(JSValueConst *arguments) { return succeeded(chmod(to_text(arguments[0]), (mode_t)to_int(arguments[1]))); }
static JSValue move(JSValueConst *arguments) { return succeeded(rename(to_text(arguments[0]), to_text(arguments[1]))); }
static JSValue remove_entry(JSValueConst *arguments) { return succeeded(remove(to_text(arguments[0]))); }
static JSValue enter_folder(JSValueConst *arguments) { return succeeded(chdir(to_text(arguments[0]))); }

const HostFunction file_functions[] = {
    {"open", open_file},
    {"close", close_file},
    {"read", read_bytes},
    {"write", write_bytes},
    {"pipe", make_pipe},
    {"unread", count_unread},
    {"resizePipe", resize_pipe},
    {"setBlocking", set_blocking},
    {"stat", describe},
    {"readdir", list_folder},
    {"readlink", read_link},
    {"realpath", real_path},
    {"setModifiedAt", set_modified_at},
    {"freeBytes", count_free_bytes},
    {"syncFileSystem", sync_file_system},
    {"access", is_allowed},
    {"mkdir", make_folder},
    {"mkfifo", make_fifo},
    {"symlink", make_link},
    {"chmod", set_mode},
    {"rename", move},
    {"remove", remove_entry},
    {"chdir", enter_folder},
    {NULL, NULL},
};
