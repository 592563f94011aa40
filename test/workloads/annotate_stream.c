// Four loops over arrays that do not fit in a cache, in the manner of the STREAM benchmark.
// Tests find the lines by the comments at their ends.
#include <stdlib.h>

enum { length = 1 << 21 };
static double a[length], b[length], c[length];
volatile double factor = 0.4;

int main(int count, char** words) {
  for (int rounds = count > 1 ? atoi(words[1]) : 60; rounds > 0; --rounds) {  // rounds
    const double q = factor;
    for (long i = 0; i < length; ++i)  // copy loop
      c[i] = a[i];                     // copy
    __asm__ volatile("" : : "r"(a), "r"(b), "r"(c) : "memory");
    for (long i = 0; i < length; ++i)  // scale loop
      b[i] = q * c[i];                 // scale
    __asm__ volatile("" : : : "memory");
    for (long i = 0; i < length; ++i)  // add loop
      c[i] = a[i] + b[i];              // add
    __asm__ volatile("" : : : "memory");
    for (long i = 0; i < length; ++i)  // triad loop
      a[i] = b[i] + q * c[i];          // triad
    __asm__ volatile("" : : : "memory");
  }
  return 0;
}
