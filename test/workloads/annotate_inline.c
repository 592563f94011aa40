// Calls inlined two deep, a loop in a loop, and a backward jump that is no loop.
// Tests find the lines by the comments at their ends.
#include <stdlib.h>

#include "work.h"

volatile uint64_t sink;

static inline __attribute__((always_inline)) uint64_t middle(uint64_t n) {
  return churn(n) + 1;  // inner call
}

NOINLINE void nested(int rounds) {
  while (rounds-- > 0)                 // outer loop
    sink = middle(sink % 2 + 999999);  // outer call
}

NOINLINE void direct(uint64_t n) {
  sink = churn(n);  // direct call
}

NOINLINE void straight(uint64_t n) {
  if (__builtin_expect(n % 2, 0)) sink = sink / n + sink % (n + 2);
  sink = sink / (n + 1) + 12345;
}

int main(int count, char** words) {
  const int scale = count > 1 ? atoi(words[1]) : 100;
  nested(2 * scale);
  direct(scale * 1000000ULL);
  for (uint64_t i = 0; i < scale * 100000ULL; ++i) straight(i);
  sink = churn(scale * 300000ULL);
  return getenv("ANNOTATE_FAILS") != NULL;
}
