// Link it with probed_inlined_caller.cpp. In all, step is called 100,000 times, local_step 510
// times, drain 21 times, never_outlined 300 times and never_inlined 7 times.
#include "probed_inlined.h"

volatile long sum;
void (*volatile step_pointer)(long) = step;
void (*volatile local_step_pointer)(long) = local_step;
void (*volatile drain_pointer)() = drain;

__attribute__((noinline)) void never_inlined() { sum = 0; }

int main() {
  for (int i = 0; i < 1000; ++i) step_pointer(i);
  for (int i = 0; i < 10; ++i) local_step_pointer(i);
  for (int i = 0; i < 7; ++i) never_inlined();
  drain_pointer();
  bulk();
}
