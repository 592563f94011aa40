// worker MILLISECONDS: spins in a function whose name is given by -DWORK.
#include <stdlib.h>

#include "../../workloads/work.h"
#include "pace.h"

volatile uint64_t sink;
NOINLINE void WORK(void) { sink = churn(50000); }

int main(int count, char** words) {
  if (count != 2) return 2;
  for (long left = atol(words[1]); keep_going(&left);) WORK();
  return 0;
}
