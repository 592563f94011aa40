// Throws through functions, one call in three, and prints what was caught and destroyed.
#include <cstdio>
#include <stdexcept>
#include <string>

#include "work.h"

namespace shop {

int destroyed = 0;

struct guard {
  guard() = default;
  guard(const guard&) = delete;
  guard& operator=(const guard&) = delete;
  ~guard() { ++destroyed; }
};

NOINLINE int thrower(int i) {
  if (i % 3 == 0) throw std::runtime_error{std::to_string(i)};
  return i;
}

NOINLINE int passes_on(int i) {
  const guard held;
  return thrower(i) + 1;
}

NOINLINE int catcher(int i) {
  try {
    return passes_on(i);
  } catch (const std::runtime_error& caught) {
    return -std::stoi(caught.what());
  }
}

template <class T>
NOINLINE T doubled(T value) {
  __asm__ volatile("" : : : "memory");
  return value + value;
}

namespace {
NOINLINE std::string label(int i) { return std::to_string(i); }
}  // namespace

// It is inlined into main, and called through a pointer as well.
int tripled(int i) { return 3 * i; }
int (*volatile tripler)(int) = tripled;

}  // namespace shop

int main() {
  long sum = 0;
  for (int i = 0; i < 300; ++i)
    sum += shop::catcher(i) + shop::doubled(i) + shop::doubled(sum % 7) + shop::label(i)[0] +
           shop::tripled(shop::destroyed) + shop::tripler(i);
  std::printf("%ld %d\n", sum, shop::destroyed);
  return 7;
}
