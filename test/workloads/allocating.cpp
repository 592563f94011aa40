// For each line of input, does little but allocate and free, and says how long that took.
#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>

int main() {
  std::array<void*, 4096> live{};
  unsigned random = 1;
  while (std::getchar() != EOF) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < 500'000; ++i) {
      random = random * 1664525 + 1013904223;
      void*& block = live[random >> 20U];
      std::free(block);
      block = std::malloc(16 + (random >> 8U) % 256);
    }
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    std::printf("took %f\n", took.count());
    std::fflush(stdout);
  }
}
