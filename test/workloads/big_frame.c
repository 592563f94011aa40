// Works below a frame of 200 KiB, so that not even that function's return address is ever copied.
#include "work.h"

volatile uint64_t sink;

NOINLINE void leaf(void) { sink = churn(1000); }

NOINLINE void with_buffer(void) {
  volatile char buffer[200 * 1024];
  for (int i = 0; i < 300000; i++) {
    buffer[i % 100] = 1;
    leaf();
  }
  sink = buffer[0];
}

int main(void) {
  with_buffer();
  return sink == 7;
}
