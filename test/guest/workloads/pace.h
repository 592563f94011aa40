// An emulated guest's clock runs on while a busy host keeps the guest waiting, and no samples come
// meanwhile. So a workload's length is the number of milliseconds in which it was seen to run.
#pragma once
#include <stdbool.h>
#include <time.h>

static inline bool keep_going(long* milliseconds) {
  static long latest;
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  const long current = now.tv_sec * 1000 + now.tv_nsec / 1000000;
  if (current != latest) --*milliseconds;
  latest = current;
  return *milliseconds >= 0;
}
