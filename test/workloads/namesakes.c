// Built twice, with and without -DSECOND: two files, each with an inlined `step` of its own.
#include "work.h"
// Like churn, but the time is the caller's own.
#define SPIN(n)                                 \
  for (uint64_t left = (n); left > 0; left--) { \
    sum = sum * 6364136223846793005ull + 1;     \
    __asm__ volatile("" : "+r"(sum));           \
  }
#ifdef SECOND
static inline __attribute__((always_inline)) uint64_t step(uint64_t n) {
  uint64_t sum = n;
  SPIN(n);
  return sum + 1;
}
uint64_t second(uint64_t n) { return step(n) * 3; }
#else
static inline __attribute__((always_inline)) uint64_t step(uint64_t n) {
  uint64_t sum = n;
  SPIN(2 * n);
  return sum + 2;
}
uint64_t second(uint64_t n);
int main(void) {
  uint64_t sum = 0;
  for (uint64_t i = 0, dice = 1; i < 3000; i++) {
    const uint64_t n = 20000 + next_roll(&dice) % 40000;
    sum += step(n) + second(n);
  }
  return sum == 7;
}
#endif
