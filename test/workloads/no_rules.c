// Calls each function of no_rules.S from a caller of its own.
#include "work.h"

#define CALLER_OF(function)            \
  void function(uint64_t steps);       \
  NOINLINE void via_##function(void) { \
    function(600000000);               \
    __asm__ volatile("");              \
  }

CALLER_OF(realigned)
CALLER_OF(spilled)
CALLER_OF(computed)
CALLER_OF(nested)
CALLER_OF(endless)

int main(void) {
  via_realigned();
  via_spilled();
  via_computed();
  via_nested();
  via_endless();
}
