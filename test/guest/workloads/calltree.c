// calltree ROUNDS. Truth: 75% in heavy, 12.5% each in light and buried. The leaves make no frame.
//
//   main > direct > heavy             3/8      main > shared > heavy              3/8
//   main > shared > light             1/8      main > descend (4 times) > buried  1/8
#include <stdlib.h>

#include "../../workloads/work.h"

enum { eighth = 100003 };
volatile uint64_t sink;

NOINLINE void heavy(uint64_t steps) { sink = churn(steps) + 1; }
NOINLINE void light(uint64_t steps) { sink = churn(steps) + 2; }
NOINLINE void buried(uint64_t steps) { sink = churn(steps) + 3; }

NOINLINE void direct(uint64_t steps) { heavy(3 * steps); }

NOINLINE void shared(uint64_t steps) {
  heavy(3 * steps);
  light(steps);
}

NOINLINE void descend(int depth, uint64_t steps) {
  if (depth > 1)
    descend(depth - 1, steps);
  else
    buried(steps);
}

int main(int count, char** words) {
  if (count != 2) return 2;
  for (int round = atoi(words[1]); round > 0; round--) {
    direct(eighth);
    shared(eighth);
    descend(4, eighth);
  }
  return 0;
}
