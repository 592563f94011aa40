// Inlined functions that share a bare name. Truth: each first of a pair takes twice the second's
// time, and the three pairs take the same.
#include "work.h"
#define INLINE __attribute__((always_inline))

namespace {
struct Parser {
  static INLINE uint64_t run(uint64_t n) { return churn(2 * n) + 1; }
};
struct Writer {
  static INLINE uint64_t run(uint64_t n) { return churn(n) + 2; }
};
}  // namespace

static inline INLINE uint64_t scale(uint64_t n, const char* unit) { return churn(2 * n) + *unit; }
static inline INLINE uint64_t scale(uint64_t n) { return churn(n) + 3; }

NOINLINE uint64_t methods(uint64_t n) { return Parser::run(n) ^ Writer::run(n + 1); }
NOINLINE uint64_t overloads(uint64_t n) { return scale(n, "s") ^ scale(n + 1); }
NOINLINE uint64_t lambdas(uint64_t n) {
  const auto load = [n]() INLINE { return churn(2 * n) + 4; };
  const auto save = [n]() INLINE { return churn(n + 1) + 5; };
  return load() ^ save();
}

int main() {
  uint64_t sum = 0;
  for (uint64_t i = 0, dice = 1; i < 6000; i++) {
    const uint64_t n = 8000 + next_roll(&dice) % 16000;
    sum += methods(n) + overloads(n) + lambdas(n);
  }
  return sum == 7;
}
