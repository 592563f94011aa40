// Allocates 1,000 blocks of 100 bytes by a tail call, and frees every second one.
#include <stdlib.h>

void* volatile block;

__attribute__((noinline, used)) static void* make(void) { return malloc(100); }

int main(void) {
  for (int i = 0; i < 1000; ++i) {
    block = make();
    if (i % 2) free(block);
  }
}
