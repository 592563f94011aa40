// Three threads wait in different ways. Each prints its name and how many nanoseconds it lived.
// Exits with 1 if any call was interrupted.
#define _GNU_SOURCE
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "clock.h"
#include "work.h"

static int ends[2];
volatile uint64_t sink;

NOINLINE void read_from_pipe(void) {
  char byte = 0;
  if (read(ends[0], &byte, 1) != 1) _exit(1);
}

// Unlike most calls, this one fails if a tracer so much as stops the thread.
NOINLINE void wait_for_events(void) {
  struct epoll_event event;
  if (epoll_wait(epoll_create1(0), &event, 1, 1500) != 0) _exit(1);
}

NOINLINE void nap_and_work(void) {
  for (const uint64_t end = now() + 1500000000; now() < end;) {
    if (usleep(100) != 0) _exit(1);
    sink = churn(100000);
  }
  if (write(ends[1], "", 1) != 1) _exit(1);
}

struct role {
  const char* name;
  void (*act)(void);
  uint64_t start;
};

static void* live(void* given) {
  const struct role* role = given;
  pthread_setname_np(pthread_self(), role->name);
  role->act();
  printf("%s %d %lu\n", role->name, gettid(), (unsigned long)(now() - role->start));
  return NULL;
}

int main(void) {
  struct role roles[] = {
      {"reader", read_from_pipe, 0}, {"poller", wait_for_events, 0}, {"napper", nap_and_work, 0}};
  pthread_t threads[3];
  if (pipe(ends) != 0) return 2;
  for (int i = 0; i < 3; ++i) {
    roles[i].start = now();
    pthread_create(&threads[i], NULL, live, &roles[i]);
  }
  for (int i = 0; i < 3; ++i) pthread_join(threads[i], NULL);
  return 0;
}
