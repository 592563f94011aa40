// Two functions with equal code, for a linker or compiler to fold. Only parse_request runs.
#include "work.h"
#ifndef LINKAGE
#define LINKAGE
#endif
LINKAGE NOINLINE uint64_t parse_request(uint64_t n) { return churn(n); }
LINKAGE NOINLINE uint64_t debug_dump(uint64_t n) { return churn(n); }
int main(int count, char** words) {
  if (count > 5) return debug_dump((uint64_t)words[1][0]) == 7;
  return parse_request(count * 150000000ull) == 7;
}
