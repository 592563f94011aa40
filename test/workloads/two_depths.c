// Two callers take turns above the same 200 KiB of recursion, and each ends in a leaf of its own.
// The stack copy never reaches the callers, so a stack that pairs them wrongly was made up.
#include <stdlib.h>

#include "work.h"

volatile uint64_t sink;
static uint64_t steps;
static volatile int side;

NOINLINE void left_leaf(void) { sink = churn(steps) + 1; }
NOINLINE void right_leaf(void) { sink = churn(steps) + 2; }

NOINLINE void descend(int depth) {
  volatile char pad[1000];
  pad[0] = 1;
  if (depth > 0) descend(depth - 1);
  if (depth == 0) (side ? right_leaf : left_leaf)();
  sink = pad[0];
}

NOINLINE void left(void) {
  side = 0;
  descend(200);
  sink++;
}
NOINLINE void right(void) {
  side = 1;
  descend(200);
  sink--;
}

int main(int count, char** words) {
  if (count != 2) return 2;
  steps = atol(words[1]);
  for (uint64_t done = 0; done < 600000000; done += 2 * steps) {
    left();
    right();
  }
  return 0;
}
