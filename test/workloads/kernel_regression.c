// With -DNEW it does the same work of its own, and asks the kernel for several times as much.
#include <fcntl.h>
#include <unistd.h>

#include "work.h"

NOINLINE uint64_t compute(void) { return churn(100000000); }

int main(void) {
#ifdef NEW
  static char block[1 << 20];
  const int source = open("/dev/urandom", O_RDONLY);
  for (int i = 0; i < 150; i++)
    if (read(source, block, sizeof block) < 0) return 1;
#endif
  return compute() == 7;
}
