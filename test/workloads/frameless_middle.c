// Built without unwind rules. `inner` keeps no frame pointer, so a walk by frame pointers from
// `leaf` would make `top` its caller and leave `outer` out.
#include "work.h"

volatile uint64_t sink;

NOINLINE void leaf(void) {
  volatile uint64_t steps = 200000000;
  sink = churn(steps);
}
void inner(void);
__asm__(
    ".text; .type inner, @function; inner: push %rbx; call leaf; pop %rbx; ret; .size inner, . - "
    "inner");
NOINLINE void outer(void) {
  inner();
  sink++;
}
NOINLINE void top(void) {
  outer();
  sink++;
}

int main(void) {
  top();
  return 0;
}
