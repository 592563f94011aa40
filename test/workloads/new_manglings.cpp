// Signatures that clang mangles in a new way since version 18, and a name of over 1,024 bytes.
#include <tuple>
#include <type_traits>
#include <utility>

#include "work.h"

namespace app {
constexpr uint64_t steps = 50'000'000;

template <class T, std::enable_if_t<std::is_integral_v<T>, int> = 0>
NOINLINE uint64_t sfinae(T n) {
  return churn(n) + 1;
}
template <auto N>
NOINLINE uint64_t sized(uint64_t n) {
  return churn(n) + N;
}
#ifdef __cpp_concepts
template <class T>
concept whole = std::is_integral_v<T>;
template <whole T>
NOINLINE uint64_t constrained(T n) {
  return churn(n) + 4;
}
template <class T>
requires(sizeof(T) > 1) NOINLINE uint64_t required(T n) { return churn(n) + 5; }
#endif

template <int N>
struct StageWithAnOrdinaryName {};
template <class... Stages>
NOINLINE uint64_t run(uint64_t n, std::tuple<Stages...>* /*stages*/) {
  return churn(n) + 6;
}
template <int... N>
uint64_t run_stages(uint64_t n, std::integer_sequence<int, N...> /*numbers*/) {
  return run(n, static_cast<std::tuple<StageWithAnOrdinaryName<N>...>*>(nullptr));
}
}  // namespace app

int main(int count, char** /*words*/) {
  const uint64_t n = app::steps * count;
  uint64_t sum = app::sfinae(n) + app::sized<3>(n);
#ifdef __cpp_concepts
  sum += app::constrained(n) + app::required(n);
#endif
  return sum + app::run_stages(n, std::make_integer_sequence<int, 120>{}) == 7;
}
