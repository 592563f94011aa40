// Works below a buffer of 20 KB of which only the start is ever used, and then in a thread too.
#include <pthread.h>

#include "work.h"

volatile uint64_t sink;

NOINLINE void hot(const volatile char* buffer) { sink = churn(500000000) + (uint64_t)buffer[0]; }

NOINLINE void* with_buffer(void* unused) {
  volatile char buffer[20000];
  buffer[0] = 1;
  hot(buffer);
  return unused;
}

int main(void) {
  pthread_t thread;
  with_buffer(NULL);
  pthread_create(&thread, NULL, with_buffer, NULL);
  return pthread_join(thread, NULL);
}
