/* A pure CPU load: Fibonacci numbers by plain recursion.
 *
 *     offloop serve build/examples/fibo.so --input-header fibo
 *     curl -H 'fibo: 39' localhost:8000/fibo */
#include "number.h"

/* The last whose result fits 64 bits, though the timeout comes long before. */
enum { LARGEST_INPUT = 92 };

static uint64_t fibonacci(uint64_t n) { return n < 2 ? 1 : fibonacci(n - 2) + fibonacci(n - 1); }

static int fibo(ol_call *call) {
  uint64_t n;
  int status = read_number(call, LARGEST_INPUT, &n);
  return status ? status : send_number(call, ol_reply, fibonacci(n));
}

OL_MODULE({.name = "fibo", .run = fibo, .flags = OL_CACHE});
