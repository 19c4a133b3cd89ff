/* Real work on uploaded files, with OpenSSL and zlib.
 *
 *     offloop serve build/examples/digest.so
 *     curl --data-binary @README.md localhost:8000/sha256
 *     curl --data-binary @README.md localhost:8000/gzip | gunzip */
#define ZLIB_CONST
#include <offloop/module.h>
#include <openssl/evp.h>
#include <openssl/rand.h>
#include <stdio.h>
#include <zlib.h>

enum {
  HASH_SIZE = 32,
  SALT_SIZE = 16,
  ITERATIONS = 600000,
  GZIP_WINDOW = MAX_WBITS + 16, /* zlib's way to ask for the gzip wrapper */
  GZIP_MEMORY = 8,
  LARGEST_UNZIPPED = 64 << 20,
};

/* Returns the end of what it wrote. */
static char *write_hex(char *text, const unsigned char *bytes, size_t size) {
  for (size_t i = 0; i < size; i++) {
    *text++ = "0123456789abcdef"[bytes[i] >> 4];
    *text++ = "0123456789abcdef"[bytes[i] & 15];
  }
  return text;
}

static int reply_text(ol_call *call, const char *text, const char *end) {
  ol_set_format(call, OL_FORMAT_TEXT);
  return ol_reply(call, text, (size_t)(end - text));
}

static int sha256(ol_call *call) {
  ol_bytes input = ol_input(call);
  unsigned char hash[HASH_SIZE];
  char text[2 * HASH_SIZE];
  if (!EVP_Digest(input.data, input.size, hash, NULL, EVP_sha256(), NULL))
    return ol_fail(call, OL_ETASK, "OpenSSL could not compute SHA-256");
  return reply_text(call, text, write_hex(text, hash, sizeof hash));
}

/* Hashes a password under a new salt, as pbkdf2-sha256$ITERATIONS$SALT$HASH. */
static int pbkdf2(ol_call *call) {
  ol_bytes password = ol_input(call);
  unsigned char salt[SALT_SIZE], hash[HASH_SIZE];
  char text[128];
  if (password.size == 0) return ol_fail(call, OL_EINPUT, "expected a password");
  if (RAND_bytes(salt, sizeof salt) != 1 ||
      !PKCS5_PBKDF2_HMAC(password.data, (int)password.size, salt, sizeof salt, ITERATIONS,
                         EVP_sha256(), sizeof hash, hash))
    return ol_fail(call, OL_ETASK, "OpenSSL could not compute PBKDF2");
  char *end = text + snprintf(text, sizeof text, "pbkdf2-sha256$%d$", ITERATIONS);
  end = write_hex(end, salt, sizeof salt);
  *end++ = '$';
  return reply_text(call, text, write_hex(end, hash, sizeof hash));
}

static int gzip(ol_call *call) {
  ol_bytes input = ol_input(call);
  z_stream stream = {.next_in = input.data, .avail_in = (uInt)input.size};
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, GZIP_MEMORY,
                   Z_DEFAULT_STRATEGY) != Z_OK)
    return ol_fail(call, OL_ENOMEM, "zlib is out of memory");
  stream.avail_out = (uInt)deflateBound(&stream, input.size);
  unsigned char *output = stream.next_out = ol_reserve(call, stream.avail_out);
  bool done = output && deflate(&stream, Z_FINISH) == Z_STREAM_END;
  deflateEnd(&stream);
  if (!done) return ol_fail(call, OL_ETOOBIG, "there is no room for the compressed data");
  ol_set_content_type(call, "application/gzip");
  return ol_reply(call, output, stream.total_out);
}

/* A gzip file may be several, one after the other, and an archiver may pad it with zeros. */
static bool start_next_member(z_stream *stream) {
  while (stream->avail_in && *stream->next_in == 0) stream->next_in++, stream->avail_in--;
  return stream->avail_in && inflateReset(stream) == Z_OK;
}

static int inflate_all(ol_call *call, z_stream *stream) {
  unsigned char *output = NULL;
  for (size_t used = 0, room = 0;;) {
    if (used == room) {
      room = room ? 2 * room : 4 * (size_t)stream->avail_in + 1024;
      if (room > LARGEST_UNZIPPED) room = LARGEST_UNZIPPED + 1;
      if (!(output = ol_reserve(call, room))) return ol_fail(call, OL_ENOMEM, "out of memory");
    }
    stream->next_out = output + used;
    stream->avail_out = (uInt)(room - used);
    int status = inflate(stream, Z_NO_FLUSH);
    used = room - stream->avail_out;
    if (used > LARGEST_UNZIPPED)
      return ol_fail(call, OL_ETOOBIG, "the data unpacks to over %d MiB", LARGEST_UNZIPPED >> 20);
    if (status == Z_STREAM_END && !start_next_member(stream)) return ol_reply(call, output, used);
    if (status == Z_MEM_ERROR) return ol_fail(call, OL_ENOMEM, "zlib is out of memory");
    if (status != Z_OK && status != Z_STREAM_END)
      return ol_fail(call, OL_EINPUT, "expected gzip data: %s",
                     stream->msg ? stream->msg : "it ends too early");
  }
}

static int gunzip(ol_call *call) {
  ol_bytes input = ol_input(call);
  z_stream stream = {.next_in = input.data, .avail_in = (uInt)input.size};
  if (inflateInit2(&stream, GZIP_WINDOW) != Z_OK)
    return ol_fail(call, OL_ENOMEM, "zlib is out of memory");
  int status = inflate_all(call, &stream);
  inflateEnd(&stream);
  return status;
}

OL_MODULE({.name = "sha256", .run = sha256}, {.name = "pbkdf2", .run = pbkdf2},
          {.name = "gzip", .run = gzip}, {.name = "gunzip", .run = gunzip});
