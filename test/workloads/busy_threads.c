// usage: busy_threads THREADS MS. All threads at once work for about that long, three quarters in
// `big` and then one in `small`. It prints the nanoseconds of CPU time of each function.
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "work.h"

static pthread_barrier_t start;
static uint64_t quarter;
static atomic_long in_big, in_small;
volatile uint64_t sink;

NOINLINE uint64_t big(uint64_t steps) { return churn(steps) + 1; }
NOINLINE uint64_t small(uint64_t steps) { return churn(steps) + 2; }

static long cpu_time(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * 1000000000 + time.tv_nsec;
}

static void* work(void* number) {
  // Threads of one length would all be sampled at the same points of their work.
  const uint64_t steps = quarter * (75 + (uint64_t)number % 51) / 100;
  pthread_barrier_wait(&start);
  const long began = cpu_time();
  sink = big(3 * steps);
  const long between = cpu_time();
  sink = small(steps);
  in_big += between - began;
  in_small += cpu_time() - between;
  return NULL;
}

int main(int count, char** words) {
  static pthread_t threads[4096];
  if (count != 3) return 2;
  const long all = atol(words[1]);
  quarter = (uint64_t)atol(words[2]) * 250000;
  pthread_attr_t small_stack;
  pthread_attr_init(&small_stack);
  pthread_attr_setstacksize(&small_stack, 262144);
  pthread_barrier_init(&start, NULL, (unsigned)all);
  for (long i = 0; i < all; i++)
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the argument is only a number.
    if (pthread_create(&threads[i], &small_stack, work, (void*)i) != 0) return 1;
  for (long i = 0; i < all; i++) pthread_join(threads[i], NULL);
  printf("%ld %ld\n", (long)in_big, (long)in_small);
}
