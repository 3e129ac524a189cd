// The loops over bytes that would be slow in the script. Compression is zlib's, and cryptography is Mbed TLS's.
#include <errno.h>
#include <unistd.h>

#include "host.h"
#include "mbedtls/chachapoly.h"
#include "mbedtls/hkdf.h"
#include "mbedtls/sha256.h"
#include "zlib.h"

enum { KEY_SIZE = 32, NONCE_SIZE = 12, TAG_SIZE = 16 };

static JSValue text_of(JSValueConst *arguments) {
  Bytes bytes = to_bytes(arguments[0]);
  return new_text((char *)bytes.data, bytes.size);
}

static JSValue bytes_of(JSValueConst *arguments) {
  Bytes bytes = to_low_bytes(arguments[0]);
  return JS_NewUint8ArrayCopy(js, bytes.data, bytes.size);
}

static JSValue count_byte(JSValueConst *arguments) {
  int wanted = to_int(arguments[1]);
  Bytes bytes = to_bytes(arguments[0]);
  uint32_t count = 0;
  for (size_t at = 0; at < bytes.size; at++) count += bytes.data[at] == (uint8_t)wanted;
  return JS_NewUint32(js, count);
}

static JSValue checksum(JSValueConst *arguments) {
  Bytes bytes = to_bytes(arguments[0]);
  return JS_NewInt64(js, (int64_t)crc32_z(0, bytes.data, bytes.size));
}

// Raw DEFLATE, as in RFC 1951, at the fastest level.
static JSValue deflate_bytes(JSValueConst *arguments) {
  static z_stream stream;
  Bytes bytes = to_bytes(arguments[0]);
  if (stream.state ? deflateReset(&stream) : deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, -MAX_WBITS, 8, Z_DEFAULT_STRATEGY))
    throw_errno(ENOMEM);
  stream.next_in = bytes.data;
  stream.avail_in = (uInt)bytes.size;
  stream.avail_out = (uInt)deflateBound(&stream, bytes.size);
  uint8_t *result = stream.next_out = scratch(stream.avail_out);
  if (deflate(&stream, Z_FINISH) != Z_STREAM_END) throw_errno(EINVAL);
  return JS_NewUint8ArrayCopy(js, result, stream.total_out);
}

static JSValue digest_file(JSValueConst *arguments) {
  int descriptor = to_int(arguments[0]);
  uint8_t buffer[65536], digest[32];
  mbedtls_sha256_context state;
  mbedtls_sha256_init(&state);
  mbedtls_sha256_starts(&state, 0);
  for (int64_t left = (int64_t)to_number(arguments[1]), count = 1; left > 0 && count > 0; left -= count) {
    count = checked(read(descriptor, buffer, left < (int64_t)sizeof buffer ? (size_t)left : sizeof buffer));
    mbedtls_sha256_update(&state, buffer, (size_t)count);
  }
  mbedtls_sha256_finish(&state, digest);
  return JS_NewUint8ArrayCopy(js, digest, sizeof digest);
}

// HKDF with SHA-256, as in RFC 5869.
static JSValue derive_key(JSValueConst *arguments) {
  Bytes secret = to_bytes(arguments[0]), salt = to_bytes(arguments[1]), purpose = to_bytes(arguments[2]);
  uint8_t key[KEY_SIZE];
  const mbedtls_md_info_t *sha256 = mbedtls_md_info_from_type(MBEDTLS_MD_SHA256);
  if (mbedtls_hkdf(sha256, salt.data, salt.size, secret.data, secret.size, purpose.data, purpose.size, key, sizeof key))
    throw_errno(EINVAL);
  return JS_NewUint8ArrayCopy(js, key, sizeof key);
}

// ChaCha20-Poly1305, as in RFC 8439, in place. The record ends with its tag, and its nonce is its serial number.
static bool transform(JSValueConst *arguments, bool is_sealing) {
  uint64_t serial = (uint64_t)(int64_t)to_number(arguments[1]);
  Bytes key = to_bytes(arguments[0]), record = to_bytes(arguments[2]);
  if (key.size != KEY_SIZE || record.size < TAG_SIZE) return false;
  uint8_t nonce[NONCE_SIZE] = {0};
  for (int at = 0; at < 8; at++) nonce[4 + at] = (uint8_t)(serial >> 8 * at);
  size_t size = record.size - TAG_SIZE;
  uint8_t *tag = record.data + size;
  mbedtls_chachapoly_context state;
  mbedtls_chachapoly_init(&state);
  mbedtls_chachapoly_setkey(&state, key.data);
  int error = is_sealing ? mbedtls_chachapoly_encrypt_and_tag(&state, size, nonce, NULL, 0, record.data, record.data, tag)
                         : mbedtls_chachapoly_auth_decrypt(&state, size, nonce, NULL, 0, tag, record.data, record.data);
  mbedtls_chachapoly_free(&state);
  return !error;
}

static JSValue seal(JSValueConst *arguments) {
  if (!transform(arguments, true)) throw_errno(EINVAL);
  return JS_UNDEFINED;
}

static JSValue unseal(JSValueConst *arguments) { return JS_NewBool(js, transform(arguments, false)); }

const HostFunction byte_functions[] = {
    {"textOf", text_of},
    {"bytesOf", bytes_of},
    {"count", count_byte},
    {"crc32", checksum},
    {"deflate", deflate_bytes},
    {"sha256", digest_file},
    {"deriveKey", derive_key},
    {"seal", seal},
    {"unseal", unseal},
    {NULL, NULL},
};
