// usage: remapped_text ROUNDS. Copies its code to anonymous memory and moves that over the
// original, as programs do to get huge pages. Then `hot_two` has twice the time of `hot_one`.
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "work.h"

extern char etext[];
void _init(void);  // NOLINT(bugprone-reserved-identifier): the linker's.
volatile uint64_t sink;

NOINLINE void hot_two(uint64_t steps) { sink = churn(2 * steps) + 2; }
NOINLINE void hot_one(uint64_t steps) { sink = churn(steps) + 1; }

int main(int count, char** words) {
  const uintptr_t page = (uintptr_t)getpagesize();
  char* text = (char*)_init - (uintptr_t)_init % page;
  const size_t size = ((size_t)(etext - text) + page - 1) / page * page;
  char* copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memcpy(copy, text, size);
  mprotect(copy, size, PROT_READ | PROT_WRITE | PROT_EXEC);
  if (count != 2 || mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, text) != text) return 1;
  mprotect(text, size, PROT_READ | PROT_EXEC);
  puts("moved");
  fflush(stdout);
  for (uint64_t i = 0; i < (uint64_t)atol(words[1]); i++) {
    hot_two(100000 + i * 7919 % 100000);
    hot_one(100000 + i * 7919 % 100000);
  }
}
