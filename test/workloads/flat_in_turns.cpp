// For each line of input, does some 20 ms of flat.cpp's work, and says how long that took.
#include <chrono>
#include <cstdio>

#define main run_alone
#include "flat.cpp"  // NOLINT(bugprone-suspicious-include)
#undef main

int main() {
  uint64_t sum = 0;
  while (std::getchar() != EOF) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < 100; ++i) sum += alpha(100'000) + beta(60'000) + gamma_(40'000);
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    std::printf("took %f\n", took.count());
    std::fflush(stdout);
  }
  return sum == 7;
}
