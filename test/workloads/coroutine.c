// Does its work on a stack of its own, entered through makecontext.
#include <ucontext.h>

#include "work.h"

volatile uint64_t sink;
static char stack[65536];

NOINLINE void in_coroutine(void) { sink = churn(200000000); }

int main(void) {
  ucontext_t caller;
  ucontext_t coroutine;
  getcontext(&coroutine);
  coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
  coroutine.uc_link = &caller;
  makecontext(&coroutine, in_coroutine, 0);
  return swapcontext(&caller, &coroutine);
}
