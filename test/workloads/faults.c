// faults PAGES: `touch` takes exactly one page fault for each page, and `compute` takes none.
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "work.h"

volatile uint64_t sink;
NOINLINE void compute(void) { sink = churn(100000000); }
NOINLINE void touch(volatile char* memory, long size, long page) {
  for (long at = 0; at < size; at += page) memory[at] = 1;
}

int main(int count, char** words) {
  if (count != 2) return 2;
  const long page = sysconf(_SC_PAGESIZE);
  const long size = atol(words[1]) * page;
  char* memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise(memory, size, MADV_NOHUGEPAGE);
  touch(memory, size, page);
  compute();
  return 0;
}
