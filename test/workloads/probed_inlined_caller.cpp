// The second unit of probed_inlined.cpp. Its counts are volatile, so that no loop is unrolled.
#include "probed_inlined.h"

__attribute__((noinline)) void bulk() {
  for (volatile int i = 0; i < 99000; i = i + 1) step(i);
  for (volatile int i = 0; i < 500; i = i + 1) local_step(i);
  for (volatile int i = 0; i < 300; i = i + 1) never_outlined(i);
  for (volatile int i = 0; i < 20; i = i + 1) {
    sum = 50;
    drain();
  }
}
