// Converts between the script's values and C's, and turns a failure into an exception.
#include <errno.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#include "host.h"

// What one call of a host function has borrowed.
typedef struct Loan {
  struct Loan *next;
  JSValue value;
  max_align_t memory[];
} Loan;

static Loan *loans;
static jmp_buf failure;

static _Noreturn void rethrow(void) { longjmp(failure, 1); }

static Loan *borrow(JSValue value, size_t size) {
  Loan *loan = malloc(sizeof *loan + size);
  if (!loan) abort();
  loan->next = loans;
  loan->value = value;
  return loans = loan;
}

static void return_loans(void) {
  while (loans) {
    Loan *loan = loans;
    loans = loan->next;
    JS_FreeValue(js, loan->value);
    free(loan);
  }
}

static JSValueConst borrowed(JSValue value) {
  if (JS_IsException(value)) rethrow();
  return borrow(value, 0)->value;
}

void *scratch(size_t size) { return borrow(JS_UNDEFINED, size)->memory; }

void throw_errno(int error) {
  JSValue exception = JS_NewError(js);
  JS_SetPropertyStr(js, exception, "message", JS_NewString(js, strerror(error)));
  JS_SetPropertyStr(js, exception, "errno", JS_NewInt32(js, error));
  JS_Throw(js, exception);
  rethrow();
}

long checked(long result) {
  if (result < 0) throw_errno(errno);
  return result;
}

JSValueConst field(JSValueConst object, const char *name) { return borrowed(JS_GetPropertyStr(js, object, name)); }

JSValueConst item(JSValueConst array, size_t index) { return borrowed(JS_GetPropertyUint32(js, array, (uint32_t)index)); }

size_t length_of(JSValueConst array) { return (size_t)to_int(field(array, "length")); }

double to_number(JSValueConst value) {
  double number;
  if (!JS_IsNumber(value) || JS_ToFloat64(js, &number, value)) throw_errno(EINVAL);
  // The callers cast the number to an integer, which is undefined for NaN and for one that is too large.
  if (!(number > -0x1p62 && number < 0x1p62)) throw_errno(ERANGE);
  return number;
}

int to_int(JSValueConst value) { return (int)(int64_t)to_number(value); }

bool to_bool(JSValueConst value) { return JS_ToBool(js, value) > 0; }

// QuickJS hands a string over as UTF-8, in which each character from 128 to 255 takes two bytes.
const char *to_text(JSValueConst value) {
  if (!JS_IsString(value)) throw_errno(EINVAL);
  size_t size;
  const char *utf8 = JS_ToCStringLen(js, &size, value);
  if (!utf8) rethrow();
  char *text = scratch(size + 1), *end = text;
  bool is_valid = true;
  for (size_t at = 0; at < size && is_valid; at++) {
    uint8_t byte = (uint8_t)utf8[at];
    is_valid = byte != 0 && byte < 0xc4;
    *end++ = (char)(byte < 0x80 ? byte : byte << 6 | (utf8[++at] & 0x3f));
  }
  *end = 0;
  JS_FreeCString(js, utf8);
  if (!is_valid) throw_errno(EINVAL);
  return text;
}

char **to_texts(JSValueConst array) {
  size_t count = length_of(array);
  char **texts = scratch((count + 1) * sizeof *texts);
  for (size_t at = 0; at < count; at++) texts[at] = (char *)to_text(item(array, at));
  texts[count] = NULL;
  return texts;
}

Bytes to_bytes(JSValueConst value) {
  Bytes bytes;
  bytes.data = JS_GetUint8Array(js, &bytes.size, value);
  if (!bytes.data) rethrow();
  return bytes;
}

// In CESU-8 each character has one to three bytes, of which the last two hold its low byte.
Bytes to_low_bytes(JSValueConst value) {
  if (!JS_IsString(value)) throw_errno(EINVAL);
  size_t size;
  const char *cesu8 = JS_ToCStringLen2(js, &size, value, true);
  if (!cesu8) rethrow();
  Bytes bytes = {.data = scratch(size)};
  for (size_t at = 0; at < size; at++) {
    uint8_t first = (uint8_t)cesu8[at];
    if (first >= 0x80) at += first >= 0xe0 ? 2 : 1;
    bytes.data[bytes.size++] = first < 0x80 ? first : (uint8_t)((uint8_t)cesu8[at - 1] << 6 | (cesu8[at] & 0x3f));
  }
  JS_FreeCString(js, cesu8);
  return bytes;
}

JSValue new_text(const char *bytes, size_t size) {
  char *utf8 = malloc(2 * size + 1), *end = utf8;
  if (!utf8) abort();
  for (size_t at = 0; at < size; at++) {
    uint8_t byte = (uint8_t)bytes[at];
    if (byte >= 0x80) *end++ = (char)(0xc0 | byte >> 6);
    *end++ = (char)(byte & (byte >= 0x80 ? 0xbf : 0x7f));
  }
  JSValue text = JS_NewStringLen(js, utf8, (size_t)(end - utf8));
  free(utf8);
  return text;
}

JSValue new_string(const char *text) { return new_text(text, strlen(text)); }

void append(JSValueConst array, JSValue value) {
  int64_t length = 0;
  JS_GetLength(js, array, &length);
  JS_SetPropertyInt64(js, array, length, value);
}

JSValue new_numbers(size_t count, const double *numbers) {
  JSValue array = JS_NewArray(js);
  for (size_t at = 0; at < count; at++) append(array, JS_NewNumber(js, numbers[at]));
  return array;
}

static const HostFunction *defined[128];

// No host function calls back into the script, so one place to jump to is enough.
static JSValue dispatch(JSContext *context, JSValueConst self, int count, JSValueConst *arguments, int index) {
  (void)context, (void)self, (void)count;
  if (setjmp(failure)) {
    return_loans();
    return JS_EXCEPTION;
  }
  JSValue result = defined[index]->call(arguments);
  return_loans();
  return result;
}

void define_functions(JSValueConst host, const HostFunction *functions) {
  static int count;
  for (; functions->name; functions++) {
    // QuickJS pads the arguments with undefined, up to the length that a function declares.
    JSValue function = JS_NewCFunctionMagic(js, dispatch, functions->name, MOST_ARGUMENTS, JS_CFUNC_generic_magic, count);
    defined[count++] = functions;
    JS_SetPropertyStr(js, host, functions->name, function);
  }
}
