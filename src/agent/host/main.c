// Usage: host SCRIPT [ARGUMENT...]
// Runs the script, and then calls its `host.onIdle` whenever no promise has work left, until the script exits.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "host.h"

extern char **environ;

JSContext *js;
static JSValue host;

// This is EX_SOFTWARE of sysexits.h.
enum { INTERNAL_ERROR = 70 };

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

static void run_script(const char *path) {
  struct stat status;
  FILE *file = fopen(path, "re");
  char *source = file && fstat(fileno(file), &status) == 0 ? calloc((size_t)status.st_size + 1, 1) : NULL;
  if (!source) {
    perror(path);
    exit(INTERNAL_ERROR);
  }
  size_t size = fread(source, 1, (size_t)status.st_size, file);
  fclose(file);
  require_success(JS_Eval(js, source, size, path, JS_EVAL_TYPE_GLOBAL | JS_EVAL_FLAG_STRICT));
  free(source);
}

int main(int count, char **arguments) {
  if (count < 2) {
    fprintf(stderr, "usage: %s SCRIPT [ARGUMENT...]\n", arguments[0]);
    return INTERNAL_ERROR;
  }
  // A write to a closed pipe, or past a limit on a file's size, then fails with an error that the script can handle.
  signal(SIGPIPE, SIG_IGN);
  signal(SIGXFSZ, SIG_IGN);
  // An ignored SIGCHLD is inherited, and would make the kernel discard every child's exit status.
  signal(SIGCHLD, SIG_DFL);

  JSRuntime *runtime = JS_NewRuntime();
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
  JS_SetPropertyStr(js, JS_GetGlobalObject(js), "host", JS_DupValue(js, host));

  run_script(arguments[1]);
  for (;;) {
    JSContext *context;
    int result = JS_ExecutePendingJob(runtime, &context);
    if (result < 0) die_of_exception();
    if (result == 0) call_script("onIdle", 0, NULL);
  }
}
