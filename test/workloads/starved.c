// Run it on one CPU. Among twenty busy threads, "sleeper" asks for 100 sleeps of 1 ms, and prints
// how many nanoseconds the scheduler says that it waited for a CPU. With an argument, twenty
// threads "napper" instead sleep once each, and print how much too late they went on in all.
#define _GNU_SOURCE
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "clock.h"
#include "work.h"

enum { busy_threads = 20, nappers = 20, nap_ns = 5000000 };
static atomic_int has_ended;
static uint64_t lateness;
volatile uint64_t sink;

static void* spin(void* unused) {
  pthread_setname_np(pthread_self(), "busy");
  while (!has_ended) continue;
  return unused;
}

NOINLINE static void* sleep_often(void* unused) {
  pthread_setname_np(pthread_self(), "sleeper");
  for (int i = 0; i < 100; ++i) {
    usleep(1000);
    sink = churn(800000);
  }
  unsigned long ran = 0;
  unsigned long queued = 0;
  FILE* figures = fopen("/proc/thread-self/schedstat", "r");
  if (figures && fscanf(figures, "%lu %lu", &ran, &queued) == 2) printf("%lu\n", queued);
  return unused;
}

static void* sleep_once(void* unused) {
  pthread_setname_np(pthread_self(), "napper");
  // Having used more than its share, it is not preferred when it wakes.
  sink = churn(2000000);
  const uint64_t start = now();
  usleep(nap_ns / 1000);
  lateness += now() - start - nap_ns;
  return unused;
}

static void run(void* (*work)(void*)) {
  pthread_t thread;
  pthread_create(&thread, NULL, work, NULL);
  pthread_join(thread, NULL);
}

int main(int count, char** words) {
  (void)words;
  pthread_t busy[busy_threads];
  for (int i = 0; i < busy_threads; ++i) pthread_create(&busy[i], NULL, spin, NULL);
  if (count > 1) {
    for (int i = 0; i < nappers; ++i) run(sleep_once);
    printf("%lu\n", (unsigned long)lateness);
  } else {
    run(sleep_often);
  }
  has_ended = 1;
  for (int i = 0; i < busy_threads; ++i) pthread_join(busy[i], NULL);
  return 0;
}
