// Spends its time in longjmp, whose unwind rules treat the buffer as the frame.
#include <setjmp.h>

static jmp_buf place;

int main(void) {
  for (volatile long i = 0; i < 60000000; i++)
    if (_setjmp(place) == 0) _longjmp(place, 1);
  return 0;
}
