// Two functions run equally long, and one has far more page faults. It prints how many each had.
#include <stdio.h>
#include <sys/mman.h>
#include <time.h>

#include "work.h"

static inline __attribute__((always_inline)) long touch(char* memory, long pages, long pause) {
  long faults = 0;
  for (const clock_t end = clock() + CLOCKS_PER_SEC * 4 / 10; clock() < end; faults += pages) {
    for (long i = 0; i < pages; i++) memory[i * 4096] = (char)churn(pause);
    madvise(memory, pages * 4096, MADV_DONTNEED);
  }
  return faults;
}

NOINLINE long sparse(char* memory) { return touch(memory, 1, 10000); }
NOINLINE long dense(char* memory) { return touch(memory, 256, 0); }

int main(void) {
  char* memory = mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  printf("%ld ", sparse(memory));
  printf("%ld\n", dense(memory));
}
