// Waits 3,000 times for 0.5 ms and then once for 0.4 s. With an argument, waits of 0.3 ms and of
// 1.5 ms take turns instead. Prints the nanoseconds that each function took.
#include <stdio.h>
#include <unistd.h>

#include "clock.h"
#include "work.h"

#define WAITS(name, times, microseconds)                      \
  static uint64_t name##_took;                                \
  NOINLINE void name(void) {                                  \
    const uint64_t start = now();                             \
    for (int i = 0; i < (times); ++i) usleep((microseconds)); \
    name##_took += now() - start;                             \
  }
#define TELL(name) printf(#name " %lu\n", (unsigned long)name##_took)

WAITS(many_short_waits, 3000, 500)
WAITS(one_long_wait, 1, 400000)
WAITS(shorter_waits, 3, 300)
WAITS(longer_wait, 1, 1500)

int main(int count, char** words) {
  (void)words;
  if (count == 1) {
    many_short_waits();
    one_long_wait();
    TELL(many_short_waits);
    TELL(one_long_wait);
    return 0;
  }
  for (int i = 0; i < 700; ++i) {
    shorter_waits();
    longer_wait();
  }
  TELL(shorter_waits);
  TELL(longer_wait);
  return 0;
}
