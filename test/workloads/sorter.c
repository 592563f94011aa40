// Spends its time in and below the C library, in the first thread and in another.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "work.h"

static int numbers[200000];
char block[1 << 22];

static int compare(const void* a, const void* b) { return *(const int*)a - *(const int*)b; }

NOINLINE void sorter(void) {
  for (int i = 0; i < 200000; i++) numbers[i] = rand() >> 2;
  qsort(numbers, 200000, sizeof(int), compare);
  __asm__ volatile("");
}

NOINLINE void filler(void) {
  for (int i = 0; i < 300; i++) {
    // NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.DeprecatedOrUnsafeBufferHandling)
    memset(block, i, sizeof block);
    __asm__ volatile("" ::: "memory");
  }
}

NOINLINE void* run(void* unused) {
  sorter();
  filler();
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, run, NULL);
  pthread_join(thread, NULL);
  return run(NULL) != NULL;
}
