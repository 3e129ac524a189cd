// The host runs a script on QuickJS, and gives it the system calls that ../system/host.ts declares.
// Its strings are byte strings: each character is one byte, so names and variables need not be UTF-8.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "quickjs.h"

// The process has one JavaScript context.
extern JSContext *js;

extern const JSMallocFunctions allocator;

// A function of the global object `host`. An argument that the script leaves out is undefined.
typedef struct {
  const char *name;
  JSValue (*call)(JSValueConst *arguments);
} HostFunction;

enum { MOST_ARGUMENTS = 4 };

// Each of these lists ends with an entry that has no name.
extern const HostFunction process_functions[], file_functions[], socket_functions[], byte_functions[], tracing_functions[];

void define_functions(JSValueConst host, const HostFunction *functions);

// The functions below do not return if they fail: the host function that called them throws to the script instead.
// The memory and the values that they return are freed when that host function ends.

// Returns the result of a system call, or throws the error in errno if that result is negative.
long checked(long result);
_Noreturn void throw_errno(int error);

void *scratch(size_t size);
JSValueConst field(JSValueConst object, const char *name);
JSValueConst item(JSValueConst array, size_t index);
size_t length_of(JSValueConst array);
double to_number(JSValueConst value);
int to_int(JSValueConst value);
bool to_bool(JSValueConst value);
const char *to_text(JSValueConst value);
// The list ends with a null pointer, as execve expects.
char **to_texts(JSValueConst array);

typedef struct {
  uint8_t *data;
  size_t size;
} Bytes;

Bytes to_bytes(JSValueConst value);
// The low byte of each character of a string.
Bytes to_low_bytes(JSValueConst value);

// The caller owns the values that these return.
JSValue new_text(const char *bytes, size_t size);
JSValue new_string(const char *text);
JSValue new_numbers(size_t count, const double *numbers);
void append(JSValueConst array, JSValue value);
