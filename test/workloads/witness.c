// Works at the end of several awkward call paths, and prints what backtrace() sees at each:
// the return addresses, as the linker numbers them, with 0 for those in other images.
#define _GNU_SOURCE
#include <alloca.h>
#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "work.h"

volatile uint64_t sink;
extern char etext;

NOINLINE void work(void) {
  void* addresses[64];
  const int depth = backtrace(addresses, 64);
  Dl_info own;
  dladdr(&etext - 1, &own);
  for (int i = depth - 1; i >= 0; i--) {
    const uintptr_t offset = (char*)addresses[i] - (char*)own.dli_fbase;
    printf("%lx ", offset < (uintptr_t)(&etext - (char*)own.dli_fbase) ? offset : 0);
  }
  puts("");
  sink = churn(60000000);
}

NOINLINE void with_alloca(void) {
  volatile char* space = alloca(100 + sink % 64);
  space[0] = 1;
  work();
  sink = space[0];
}

NOINLINE void realigned(int size) {
  _Alignas(128) volatile char fixed[128];
  volatile char varying[size];
  fixed[0] = varying[0] = 1;
  with_alloca();
  sink = fixed[0] + varying[0];
}

NOINLINE void recursive(int depth) {
  if (depth == 0) work();
  if (depth > 0) recursive(depth - 1);
  sink++;
}

NOINLINE int compare(const void* a, const void* b) {
  work();
  return *(const char*)a - *(const char*)b;
}

NOINLINE void on_signal(int number) {
  recursive(number % 2 + 1);
  sink++;
}

NOINLINE void* in_thread(void* unused) {
  realigned(50);
  return unused;
}

NOINLINE __attribute__((noreturn)) void leave(void) {
  work();
  exit(0);
}

int main(int count, char** words) {
  (void)words;
  realigned(count + 30);
  recursive(9);
  char letters[] = {2, 1};
  qsort(letters, 2, 1, compare);
  const struct sigaction action = {.sa_handler = on_signal};
  sigaction(SIGUSR1, &action, NULL);
  raise(SIGUSR1);
  pthread_t thread;
  pthread_create(&thread, NULL, in_thread, NULL);
  pthread_join(thread, NULL);
  leave();
}
