// Usage: host SCRIPT [ARGUMENT...]
// Runs the script, and then calls its `host.onIdle` whenever no promise has work left, until the script exits.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host.h"

extern char **environ;

JSContext *js;
static JSValue host;

// This is EX_SOFTWARE of sysexits.h.
enum { INTERNAL_ERROR = 70 };
// A ConfigMap holds 1 MiB of source, and its bytecode may be larger.
enum { LARGEST_SCRIPT = 4 << 20 };

static _Noreturn void die_of_exception(void) {
  JSValue error = JS_GetException(js);
  const char *message = JS_ToCString(js, error);
  const char *stack = JS_ToCString(js, JS_GetPropertyStr(js, error, "stack"));
  fprintf(stderr, "%s\n%s", message ? message : "out of memory", stack ? stack : "");
  _Exit(INTERNAL_ERROR);
}

static void require_success(JSValue result) {
  if (JS_IsException(result)) die_of_exception();
  JS_FreeValue(js, result);
}

static void call_script(const char *name, int count, JSValueConst *arguments) {
  JSValue function = JS_GetPropertyStr(js, host, name);
  require_success(JS_Call(js, function, host, count, arguments));
  JS_FreeValue(js, function);
}

// QuickJS calls this when a promise is rejected with no handler, and again if that promise gets one later.
static void track_rejection(JSContext *context, JSValueConst promise, JSValueConst reason, bool is_handled, void *unused) {
  (void)unused;
  call_script("onRejection", 3, (JSValueConst[]){promise, reason, JS_NewBool(context, is_handled)});
}

static JSValue new_strings(char **texts) {
  JSValue array = JS_NewArray(js);
  while (*texts) append(array, new_string(*texts++));
  return array;
}

static _Noreturn void die_of_errno(const char *what) {
  perror(what);
  _Exit(INTERNAL_ERROR);
}

// Reads a file to its end, and closes it. A null byte follows the result.
static Bytes read_all(FILE *file, const char *name) {
  uint8_t *data = file ? malloc(LARGEST_SCRIPT) : NULL;
  size_t size = data ? fread(data, 1, LARGEST_SCRIPT - 1, file) : 0;
  if (!data || !feof(file)) die_of_errno(name);
  fclose(file);
  data[size] = 0;
  return (Bytes){.data = data, .size = size};
}

static _Noreturn void write_bytecode(const char *path, FILE *output) {
  Bytes source = read_all(fopen(path, "re"), path), code;
  int flags = JS_EVAL_TYPE_GLOBAL | JS_EVAL_FLAG_STRICT | JS_EVAL_FLAG_COMPILE_ONLY;
  JSValue script = JS_Eval(js, (char *)source.data, source.size, path, flags);
  if (JS_IsException(script)) die_of_exception();
  code.data = JS_WriteObject(js, &code.size, script, JS_WRITE_OBJ_BYTECODE | JS_WRITE_OBJ_STRIP_SOURCE);
  if (!code.data) die_of_exception();
  _Exit(output && fwrite(code.data, code.size, 1, output) && fclose(output) == 0 ? 0 : INTERNAL_ERROR);
}

// A child compiles the script, because the compiler leaves more memory in use than a small script needs to run. A pod may
// have a process of this program for each task.
static void run_script(const char *path) {
  int ends[2], status = 0;
  pid_t compiler = pipe(ends) == 0 ? fork() : -1;
  if (compiler < 0) die_of_errno("cannot start a process");
  if (compiler == 0) write_bytecode(path, fdopen(ends[1], "w"));
  close(ends[1]);
  Bytes code = read_all(fdopen(ends[0], "r"), path);
  if (waitpid(compiler, &status, 0) < 0 || status != 0) _Exit(INTERNAL_ERROR);
  JSValue script = JS_ReadObject(js, code.data, code.size, JS_READ_OBJ_BYTECODE);
  free(code.data);
  if (JS_IsException(script)) die_of_exception();
  require_success(JS_EvalFunction(js, script));
}

// The kernel drops a signal that a container's first process has no handler for. A blocked one waits for the script's.
static void hold_stop_signal(void) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigprocmask(SIG_BLOCK, &signals, NULL);
}

int main(int count, char **arguments) {
  if (getpid() == 1) hold_stop_signal();
  if (count < 2) {
    fprintf(stderr, "usage: %s SCRIPT [ARGUMENT...]\n", arguments[0]);
    return INTERNAL_ERROR;
  }
  // A write to a closed pipe, or past a limit on a file's size, then fails with an error that the script can handle.
  signal(SIGPIPE, SIG_IGN);
  signal(SIGXFSZ, SIG_IGN);
  // An ignored SIGCHLD is inherited, and would make the kernel discard every child's exit status.
  signal(SIGCHLD, SIG_DFL);

  JSRuntime *runtime = JS_NewRuntime2(&allocator, NULL);
  js = runtime ? JS_NewContextRaw(runtime) : NULL;
  if (!js || JS_AddIntrinsicBaseObjects(js) || JS_AddIntrinsicDate(js) || JS_AddIntrinsicEval(js) ||
      JS_AddIntrinsicRegExp(js) || JS_AddIntrinsicJSON(js) || JS_AddIntrinsicMapSet(js) ||
      JS_AddIntrinsicTypedArrays(js) || JS_AddIntrinsicPromise(js))
    abort();
  JS_SetHostPromiseRejectionTracker(runtime, track_rejection, NULL);

  host = JS_NewObject(js);
  JS_SetPropertyStr(js, host, "args", new_strings(arguments + 2));
  JS_SetPropertyStr(js, host, "environment", new_strings(environ));
  define_functions(host, process_functions);
  define_functions(host, file_functions);
  define_functions(host, socket_functions);
  define_functions(host, byte_functions);
  define_functions(host, tracing_functions);
  JS_SetPropertyStr(js, JS_GetGlobalObject(js), "host", JS_DupValue(js, host));

  run_script(arguments[1]);
  for (;;) {
    JSContext *context;
    int result = JS_ExecutePendingJob(runtime, &context);
    if (result < 0) die_of_exception();
    if (result == 0) call_script("onIdle", 0, NULL);
  }
}
