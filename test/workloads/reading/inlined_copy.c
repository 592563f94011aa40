// The argument sets the time of a function that is inlined into main.
#include <stdlib.h>
#include <string.h>

char from[1 << 20];
char to[1 << 20];

__attribute__((noinline)) void steady(void) {
  for (volatile long i = 0; i < 100000000; ++i) continue;
}

static inline void copy_rows(long rows) {
  for (long i = 0; i < rows; ++i) {
    memcpy(to, from, sizeof to);
    __asm__ volatile("" ::: "memory");
  }
}

int main(int count, char** words) {
  steady();
  copy_rows(count > 1 ? strtol(words[1], NULL, 10) : 1);
}
